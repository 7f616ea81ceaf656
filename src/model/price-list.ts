// The prices and windows that @pydantic/genai-prices bundles. It fetches only when told to, which brood never does.
import { calcPrice, findProvider, type ModelPrice } from "@pydantic/genai-prices";
import type { ListedFacts, Listing, Price } from "./catalog.js";

const HALF_HOUR_MS = 1_800_000;

function rateAt(rate: ModelPrice[string], tokens: number): number | undefined {
  return typeof rate === "object" ? (rate.tiers.findLast(({ start }) => start <= tokens)?.price ?? rate.base) : rate;
}

/** From `tokens` of input on. A model with no rates at all is free. */
function priceFrom(rates: ModelPrice, tokens: number): Price {
  const input = rateAt(rates.input_mtok, tokens) ?? 0;
  const starts = Object.values(rates).flatMap((rate) =>
    typeof rate === "object" ? rate.tiers.map(({ start }) => start) : [],
  );
  const next = Math.min(...starts.filter((start) => start > tokens));
  return {
    input,
    output: rateAt(rates.output_mtok, tokens) ?? 0,
    cacheRead: rateAt(rates.cache_read_mtok, tokens) ?? input,
    cacheWrite: rateAt(rates.cache_write_mtok, tokens) ?? input,
    ...(next < Number.POSITIVE_INFINITY && { above: { tokens: next, price: priceFrom(rates, next) } }),
  };
}

/** Of prices that change with the hour, the highest is taken, so that a cap holds whenever the run goes on. */
export function listedFacts({ seller, address, name }: Listing): ListedFacts {
  const provider =
    (address && findProvider({ providerApiUrl: address })) || (seller && findProvider({ providerId: seller }));
  const at = (halfHours: number): ReturnType<typeof calcPrice> =>
    provider ? calcPrice({}, name, { provider, timestamp: new Date(Date.now() + halfHours * HALF_HOUR_MS) }) : null;
  const now = at(0);
  if (!now) return {};
  const byHour =
    Array.isArray(now.model.prices) && now.model.prices.some(({ constraint }) => constraint?.type === "time_of_date");
  const prices = Array.from({ length: byHour ? 48 : 1 }, (_, step) => priceFrom((at(step) ?? now).model_price, 0));
  return {
    window: now.model.context_window,
    price: prices.reduce((most, price) => (price.output > most.output ? price : most)),
  };
}

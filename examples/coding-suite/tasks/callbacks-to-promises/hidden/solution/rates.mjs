import { read } from "./read.mjs";

/** Prices are shown unconverted when the rate cannot be had. */
export async function findRate(store, currency) {
  return (await read(store, `rate/${currency}`).catch(() => undefined)) ?? 1;
}

import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { APIError } from "@anthropic-ai/sdk/core/error";
import * as z from "zod";
import { messageOf } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { requestBody } from "./anthropic-request.js";
import { ReplyAssembler } from "./anthropic-stream.js";
import { assumedInfo, type ModelInfo } from "./catalog.js";
import { redactKey } from "./connection.js";
import { classify, type Fault } from "./faults.js";
import type { Connection, ModelRequest, Provider, RateLimit, Reply, RequestWatcher } from "./provider.js";
import { Exchange, type Route } from "./transport.js";

const LOOK_UP_TIMEOUT_MS = 10_000;
const RATE_UNITS = ["requests", "input-tokens", "output-tokens"] as const;

const supportSchema = z.object({ supported: z.boolean() }).nullish();
const modelSchema = z.object({
  max_input_tokens: z.number().positive().nullish(),
  max_tokens: z.number().positive().nullish(),
  capabilities: z
    .object({
      effort: supportSchema,
      thinking: z.object({ types: z.object({ adaptive: supportSchema }).nullish() }).nullish(),
    })
    .nullish(),
});

function rateLimitsOf(headers: Headers | undefined): RateLimit[] {
  return RATE_UNITS.flatMap((unit) => {
    const limit = Number(headers?.get(`anthropic-ratelimit-${unit}-limit`));
    const remaining = limit > 0 ? Number(headers?.get(`anthropic-ratelimit-${unit}-remaining`) ?? limit) : Number.NaN;
    return remaining >= 0 ? [{ unit, limit, remaining }] : [];
  });
}

/** The SDK does authentication, headers and errors. The bytes go by way of an `Exchange`, handed to it per request. */
class AnthropicProvider implements Provider {
  readonly #client: BaseAnthropic;
  readonly #route: Route;
  readonly #apiKey: string;

  constructor({ apiKey, baseURL }: Connection, route: Route) {
    this.#route = route;
    this.#apiKey = apiKey;
    this.#client = new BaseAnthropic({
      apiKey,
      baseURL,
      // Retries belong to the run, which shares one cooldown among all its agents.
      maxRetries: 0,
      openTelemetry: false,
      logLevel: "off",
      fetch: (url, init) => {
        const { exchange, method, headers } = init as { exchange: Exchange; method?: string; headers: Headers };
        return exchange.fetch(url as string, method, headers);
      },
    });
  }

  async send(request: ModelRequest, watcher: RequestWatcher): Promise<Reply | Fault> {
    const exchange = new Exchange(this.#route, requestBody(request), watcher.signal, watcher.stallMs);
    let streaming = false;
    try {
      const options = { headers: { "content-type": "application/json" }, fetchOptions: { exchange } as object };
      const { headers } = await this.#client.post("/v1/messages", options).asResponse();
      const assembler = new ReplyAssembler(watcher, () => watcher.onStart(rateLimitsOf(headers)));
      streaming = true;
      await exchange
        .read((text) => assembler.feed(text))
        .catch((error: unknown) => {
          // A reply that arrived whole is paid for, whatever then became of the connection.
          if (!assembler.finish()) throw error;
        });
      const type = headers.get("content-type") ?? "none";
      const hint = type.includes("event-stream") ? "" : ` Its content type is ${type}: is the address right?`;
      return (
        assembler.finish() ?? {
          fault: "incomplete",
          message: `The stream ended before the reply was whole.${hint}`,
          maybeBilled: true,
        }
      );
    } catch (error) {
      return this.#faultOf(error, exchange, streaming);
    } finally {
      exchange.close();
    }
  }

  async lookUp(model: string, signal: AbortSignal): Promise<ModelInfo | Fault> {
    const exchange = new Exchange(this.#route, [], signal, LOOK_UP_TIMEOUT_MS);
    const assumed = assumedInfo(model);
    try {
      const answer = await this.#client.get(`/v1/models/${encodeURIComponent(model)}`, {
        fetchOptions: { exchange } as object,
      });
      const { max_input_tokens, max_tokens, capabilities } = modelSchema.safeParse(answer).data ?? {};
      return {
        id: model,
        window: max_input_tokens ?? assumed.window,
        maxOutputTokens: max_tokens ?? assumed.maxOutputTokens,
        adaptiveThinking: capabilities?.thinking?.types?.adaptive?.supported ?? assumed.adaptiveThinking,
        takesEffort: capabilities?.effort?.supported ?? assumed.takesEffort,
      };
    } catch (error) {
      const fault = this.#faultOf(error, exchange, false);
      // A gateway's 404 is about the route. The API's own is about the model, and says so.
      const namesModel =
        error instanceof APIError &&
        error.type === "not_found_error" &&
        /model/i.test(error.apiMessage?.replace(/\S*\/models\S*/g, "") ?? "");
      const telling =
        fault.fault === "unknown_model" ? namesModel : ["bad_key", "connection", "aborted"].includes(fault.fault);
      return telling ? fault : assumed;
    } finally {
      exchange.close();
    }
  }

  #faultOf(error: unknown, exchange: Exchange, streaming: boolean): Fault {
    if (!(error instanceof APIError) || (error.status === undefined && !streaming)) {
      return (
        exchange.fault ?? {
          fault: "incomplete",
          message: `The response could not be read: ${oneLine(messageOf(error), 300)}`,
          maybeBilled: true,
        }
      );
    }
    const { status, type, errorCode: code, apiMessage, headers } = error as APIError;
    // Some gateways quote the key that they refuse.
    const message = oneLine(redactKey(apiMessage ?? error.message.replace(/^\d+ /, ""), this.#apiKey), 600);
    const fault = classify({ status, type, code, message, header: (name) => headers?.get(name) });
    return { ...fault, inputTokensPerMinute: rateLimitsOf(headers).find(({ unit }) => unit === "input-tokens")?.limit };
  }
}

export function anthropicProvider(connection: Connection, route: Route): Provider {
  return new AnthropicProvider(connection, route);
}

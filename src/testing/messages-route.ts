import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { checkMessageEffort, dropsStaleThinking } from "./betas.js";
import { parseBody } from "./body.js";
import { type CacheLookup, findBreakpoints, PromptCache } from "./cache.js";
import { deliver } from "./deliver.js";
import { messageObject } from "./events.js";
import { ScriptedResponse } from "./scripted-response.js";
import { checkImages } from "./images.js";
import { Ledger } from "./ledger.js";
import { findModel, halved, type Model, type Models, priceFor } from "./models.js";
import { Prompt } from "./prompt.js";
import { RateLimiter } from "./rate-limit.js";
import { RequestRecord, timestamp } from "./record.js";
import { errorJson, invalid, Refusal } from "./refusal.js";
import { composeReply, type Reply } from "./reply.js";
import { checkRules } from "./rules.js";
import { checkCountTokensShape, checkMessagesShape } from "./schema.js";
import { runScript } from "./script.js";
import { checkSignatures, replyFingerprint, replySeed, signedPrefixes } from "./signatures.js";
import { mergeTurns, openReply, type Turn } from "./turns.js";
import type { RecordedRequest, Script, ScriptedError, ScriptedMessage, ScriptedServerOptions } from "./types.js";
import type { RequestBlock, RequestBody } from "./wire.js";

/** A request that the API would serve. */
interface Accepted {
  model: Model;
  cache: CacheLookup;
  signatureSeed: string;
  /** The paused reply that this request continues. */
  continued: RequestBlock[];
}

/** Takes a message request through its stages: validation, limits, the script, delivery and billing. */
export class MessagesRoute {
  script: Script;
  readonly requests: RecordedRequest[] = [];
  readonly invalid: string[] = [];
  readonly tooLong: string[] = [];
  readonly ledger = new Ledger();
  readonly inFlight = new Set<ScriptedResponse>();
  peakInFlight = 0;

  readonly #options: ScriptedServerOptions;
  readonly #models: Models;
  readonly #now: () => number;
  readonly #cache = new PromptCache();
  readonly #limiters = new Map<string, RateLimiter>();
  readonly #pausedReplies = new Set<string>();
  #arrivals = 0;

  constructor(options: ScriptedServerOptions, models: Models) {
    this.script = options.script;
    this.#options = options;
    this.#models = models;
    this.#now = options.now ?? Date.now;
  }

  /** `denied` is the 401 of a wrong key. Such a request is still read, so that its record says what it was. */
  create(bytes: Buffer | undefined, headers: IncomingHttpHeaders, response: ServerResponse, denied?: Refusal): void {
    const record = new RequestRecord(this.#arrivals++, headers);
    if (this.#options.keepRequests !== false) this.requests.push(record);
    const exchange = new ScriptedResponse(record, response);
    const refuse = (error: unknown): void => {
      const answer = this.answerFor(denied ?? error);
      if (response.headersSent) exchange.destroy();
      else exchange.fail(answer);
    };
    try {
      const body = checkMessagesShape(parseBody(bytes));
      const turns = mergeTurns(body.messages);
      const prompt = new Prompt(body, turns);
      record.describe(body, turns, prompt.tokens);
      if (denied) throw denied;
      const accepted = this.#validate(body, headers, turns, prompt);
      checkWindow(prompt, accepted.model);
      this.#admit(exchange, accepted);
      this.#respond(exchange, accepted).catch(refuse);
    } catch (error) {
      refuse(error);
    }
    this.ledger.count(record);
  }

  /** The result of one request of a batch. No rate limit applies, and a reply's pace and fault are left out. */
  async answerInBatch(
    params: unknown,
    headers: IncomingHttpHeaders,
    batchId: string,
    hitsCache: boolean,
  ): Promise<{ type: "succeeded"; message: object } | { type: "errored"; error: unknown }> {
    const record = new RequestRecord(this.#arrivals++, headers, batchId);
    if (this.#options.keepRequests !== false) this.requests.push(record);
    try {
      const body = checkMessagesShape(params);
      if (body.stream || body.max_tokens === 0) throw invalid("A batch takes neither stream nor a max_tokens of 0");
      const turns = mergeTurns(body.messages);
      const prompt = new Prompt(body, turns);
      record.describe(body, turns, prompt.tokens);
      const accepted = this.#validate(body, headers, turns, prompt, hitsCache);
      const { model, cache } = accepted;
      checkWindow(prompt, model);
      cache.commit();
      const message = await runScript(this.script, record);
      if ("error" in message) throw new Refusal(message.error);
      const reply = this.#compose(message, record, accepted);
      const usual = priceFor(model, record.inputTokens);
      const price = usual && halved(usual);
      this.ledger.billInput(record, cache.split, price);
      this.ledger.billSearches(record, reply.billedSearches);
      this.ledger.billOutput(record, reply.outputTokens, price);
      Object.assign(record, { status: 200, finished: true });
      const envelope = { id: `msg_${record.index}`, model: model.id, split: cache.split, tier: "batch" };
      return { type: "succeeded", message: messageObject(envelope, reply) };
    } catch (error) {
      const answer = this.answerFor(error);
      record.status = answer.status;
      return { type: "errored", error: JSON.parse(errorJson(answer, `req_${record.index}`)) };
    } finally {
      record.endedAt = timestamp();
      this.ledger.count(record);
    }
  }

  countTokens(bytes: Buffer | undefined, headers: IncomingHttpHeaders): { input_tokens: number } {
    const body = checkCountTokensShape(parseBody(bytes));
    const turns = mergeTurns(body.messages);
    const prompt = new Prompt(body, turns);
    this.#validate(body, headers, turns, prompt);
    return { input_tokens: prompt.tokens };
  }

  /** The answer to something thrown, noted in its list. Anything unforeseen is listed too, so that no test misses it. */
  answerFor(error: unknown): ScriptedError {
    const refusal = error instanceof Refusal ? error : invalid(`The scripted server failed: ${String(error)}`);
    if (refusal.list) this[refusal.list].push(refusal.message);
    return refusal.answer;
  }

  #validate(
    body: RequestBody,
    headers: IncomingHttpHeaders,
    turns: Turn[],
    prompt: Prompt,
    hitsCache = true,
  ): Accepted {
    const model = findModel(this.#models, body.model);
    checkRules(body, turns, model);
    checkMessageEffort(body, headers);
    checkImages(prompt.images, model);
    const continued = openReply(turns);
    if (continued.length > 0 && !this.#pausedReplies.has(replyFingerprint(continued))) {
      throw invalid(
        "This model does not support assistant message prefill. The conversation must end with a user message.",
      );
    }

    const breakpoints = findBreakpoints(body, prompt, model);
    const candidates = hitsCache ? this.#cache.candidates(prompt, breakpoints) : [];
    const cachePrefixes = [...breakpoints, ...candidates].map(({ length }) => length);
    const digests = prompt.digests(new Set([...cachePrefixes, ...signedPrefixes(prompt, turns)]));
    if (!dropsStaleThinking(body, headers)) checkSignatures(prompt, turns, digests);
    const cache = this.#cache.lookUp({ body, prompt, breakpoints, candidates }, digests, this.#now());
    return { model, cache, continued, signatureSeed: replySeed(prompt, turns, digests) };
  }

  #admit(exchange: ScriptedResponse, { model, cache }: Accepted): void {
    if (this.inFlight.size >= (this.#options.maxInFlight ?? Infinity)) {
      throw new Refusal({ status: 429, message: "Too many concurrent requests", headers: { "retry-after": "1" } });
    }
    this.#limiterFor(model).admit(exchange.record.inputTokens - cache.split.read, this.#now());
    this.inFlight.add(exchange);
    exchange.onEnd = () => this.inFlight.delete(exchange);
    this.peakInFlight = Math.max(this.peakInFlight, this.inFlight.size);
  }

  #compose(message: ScriptedMessage, record: RequestRecord, { signatureSeed, continued }: Accepted): Reply {
    const reply = composeReply(message, record, signatureSeed);
    if (reply.stopReason === "pause_turn") {
      this.#pausedReplies.add(replyFingerprint([...continued, ...reply.blocks.map(({ block }) => block)]));
    }
    if (this.#options.keepRequests === false) record.dropMessages();
    return reply;
  }

  async #respond(exchange: ScriptedResponse, accepted: Accepted): Promise<void> {
    const { model, cache } = accepted;
    const { record } = exchange;
    const message = await runScript(this.script, record);
    if ("error" in message) return exchange.fail(message.error);

    const reply = this.#compose(message, record, accepted);
    const price = priceFor(model, record.inputTokens);
    const limiter = this.#limiterFor(model);
    await deliver(exchange, {
      envelope: { id: `msg_${record.index}`, model: model.id, split: cache.split },
      reply,
      fault: message.fault,
      firstByteMs: message.firstByteMs ?? this.#options.firstByteMs ?? 0,
      streamMs: message.streamMs ?? this.#options.streamMs ?? 0,
      deltaChars: Math.max(1, Math.floor(this.#options.deltaChars ?? 16)),
      onBegin: () => {
        cache.commit();
        this.ledger.billInput(record, cache.split, price);
        this.ledger.billSearches(record, reply.billedSearches);
        return { ...limiter.headers(this.#now()), ...message.headers };
      },
      onOutput: (tokens) => {
        const unbilled = Math.max(0, tokens - record.usage.output_tokens);
        this.ledger.billOutput(record, unbilled, price);
        limiter.chargeOutput(unbilled, this.#now());
      },
    });
  }

  #limiterFor({ id }: Model): RateLimiter {
    const limiter = this.#limiters.get(id) ?? new RateLimiter(this.#options.rateLimit ?? {});
    this.#limiters.set(id, limiter);
    return limiter;
  }
}

function checkWindow({ tokens }: Prompt, { contextWindow }: Model): void {
  if (tokens <= contextWindow) return;
  const message = `prompt is too long: ${tokens} tokens > ${contextWindow} maximum`;
  throw new Refusal({ status: 400, message }, "tooLong");
}

import { costOf, savingOf } from "../model/catalog.js";
import type { Fault, FaultKind } from "../model/faults.js";
import type { ModelRequest, Reply, RequestWatcher } from "../model/client.js";
import type { Connection } from "../model/provider.js";
import { clientFor, providerOf } from "../model/providers.js";
import type { CacheTtl } from "../transcript/usage.js";
import type { Agent } from "./agent.js";
import type { Emit } from "./events.js";
import type { Paid, Permit, PermitRequest } from "./host.js";

/** Faults that may pass by themselves, and those of the whole run, for which the run pauses in place of a retry. */
const WORTH_WAITING: ReadonlySet<FaultKind> = new Set([
  "connection",
  "server",
  "stall",
  "incomplete",
  "rate_limit",
  "bad_key",
  "account",
  "forbidden",
  "unknown_model",
]);
/** Several times what the fastest model writes. */
const MAX_TOKENS_A_SECOND = 1000;

interface Sending {
  request: ModelRequest;
  /** Set when the request only keeps the cache, and so is not worth a long wait. */
  renewal?: { ttl: CacheTtl; stallMs: number };
  /** Hears of calls as they stream in, and drops them if the reply fails. */
  early?: { add: RequestWatcher["onCall"]; drop(): Promise<void> | undefined };
  onSend?(): void;
  /** Stores the reply. The run hears of the cost only afterwards, so whatever it counts is on disk. */
  record(reply: Reply, paid: Paid, limit: { maxTokens: number; isCeiling?: boolean }): void;
}

export interface Ask extends Sending {
  /** Asked anew for each attempt, as the cache may have gone cold meanwhile. */
  sizes(): Omit<PermitRequest, "model" | "maxTokens">;
  /** Whether to stop retrying, given every fault so far but for rate limits and those of batches. */
  giveUp(faults: readonly Fault[]): boolean;
}

export type Answer =
  { kind: "replied"; reply: Reply } | { kind: "failed"; fault: Fault } | Exclude<Permit, { kind: "granted" }>;

/** The agent's history as a request. The cache covers its model and effort too. */
export function conversationRequest({ setup, transcript }: Agent, maxTokens: number): ModelRequest {
  const { conversation, header: { system, tools } = setup } = transcript.state;
  const { model, effort } = setup;
  return { model, effort, system, tools, entries: conversation.entries, maxTokens, conversational: true };
}

/** Sends a request once, and settles its permit. With no `emit`, the reply streams unseen. */
export async function attempt(
  agent: Agent,
  ask: Sending,
  { id: permit, maxTokens, isCeiling }: Extract<Permit, { kind: "granted" }>,
  emit?: Emit,
): Promise<Reply | Fault> {
  const { host, setup, signal } = agent;
  const { model } = ask.request;
  const client = await clientFor(setup.connections[providerOf(model.id).name] as Connection);
  const streamed = emit && setup.deltas && ask.request.conversational;
  const startedAt = Date.now();
  ask.onSend?.();
  const result = await client.send(
    { ...ask.request, maxTokens },
    {
      signal,
      stallMs: Math.min(setup.stallMs, ask.renewal?.stallMs ?? Infinity),
      patience: ask.renewal ? undefined : (stallMs) => host.patience(permit, stallMs),
      onStart: (limits) => host.responseStarted(permit, limits),
      onDelta: streamed ? (kind, text) => emit({ type: "delta", kind, text }) : undefined,
      onCall: ask.early?.add,
    },
  );
  if ("fault" in result) {
    const { usageSoFar } = result;
    // Thinking is billed in full but streams as a summary, so the time that has passed must bound it.
    const unseen = Math.ceil(((Date.now() - startedAt) / 1000) * MAX_TOKENS_A_SECOND);
    const most = usageSoFar && { ...usageSoFar, output_tokens: Math.min(maxTokens, usageSoFar.output_tokens + unseen) };
    host.settle(permit, { ...result, usageSoFar: most });
    await ask.early?.drop();
    return result;
  }
  const { usage, search } = result;
  const costUsd = costOf(model, usage, search?.count, ask.renewal?.ttl);
  const cost = {
    usage,
    searches: search?.count,
    costUsd,
    // With no cache, a renewal would not have been sent at all.
    savedUsd: ask.renewal ? costUsd && -costUsd : savingOf(model, usage),
    durationMs: Date.now() - startedAt,
  };
  try {
    ask.record(result, { permit, model: model.id, ...cost }, { maxTokens, isCeiling });
  } finally {
    host.settle(permit, { ...cost, stopReason: result.stopReason });
  }
  return result;
}

/** Hands a request to the run, which sends it in a batch and settles its permit. */
async function attemptInBatch(
  { host, setup }: Agent,
  ask: Sending,
  { id, maxTokens, batch: marks }: Extract<Permit, { kind: "granted" }>,
): Promise<Reply | Fault> {
  const request = { ...ask.request, maxTokens };
  const client = await clientFor(setup.connections[providerOf(request.model.id).name] as Connection);
  ask.onSend?.();
  const answer = await host.awaitBatch(id, (marks && marks !== "out" && client.batchParams?.(request, marks)) || null);
  if ("fault" in answer) return answer;
  ask.record(answer.reply, answer.paid, { maxTokens });
  return answer.reply;
}

/** Gets one reply: a permit for each attempt, and the same request again after each fault that may pass. */
export async function askModel(agent: Agent, ask: Ask, emit: Emit): Promise<Answer> {
  const { host, transcript, signal } = agent;
  // A batch that lets a request down is no sign of an outage, and the run bounds how often one may.
  const faults: Fault[] = [];
  let failures = 0;
  for (;;) {
    const sizes = ask.sizes();
    const permit = await host.permit({ ...sizes, model: ask.request.model.id, maxTokens: ask.request.maxTokens });
    if (permit.kind !== "granted") return permit;
    const result = await (permit.batch ? attemptInBatch : attempt)(agent, ask, permit, emit);
    if (!("fault" in result)) return { kind: "replied", reply: result };
    signal.throwIfAborted();

    const limited = result.fault === "rate_limit";
    if (limited && sizes.newInputTokens > (result.inputTokensPerMinute ?? Number.POSITIVE_INFINITY)) {
      return { kind: "too_large", tokensPerMinute: result.inputTokensPerMinute as number, setBy: "the account" };
    }
    const counts = !limited && !permit.batch;
    if (counts) faults.push(result);
    if (!WORTH_WAITING.has(result.fault) || (counts && ask.giveUp(faults))) return { kind: "failed", fault: result };
    const retry = {
      type: "retry",
      attempt: limited ? 0 : ++failures,
      fault: result.fault,
      message: result.message,
    } as const;
    transcript.append(retry);
    emit(retry);
    await host.awaitRetry(result, counts ? faults.length : 0);
  }
}

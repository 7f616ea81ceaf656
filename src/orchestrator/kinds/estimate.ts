import { closeSync, constants, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { fileOf } from "../../base/item.js";
import { leastTokensIn } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import { statOf } from "../../config/files/text-file.js";
import { costOf, type ModelInfo } from "../../model/catalog.js";
import { providerOf } from "../../model/providers.js";
import { limitsOf } from "../../runs/limits.js";
import { headersOf, replayIntact, runDirs } from "../../runs/stored-runs.js";
import { WINDOW_BYTES } from "../../tools/files/text-page.js";
import { SNIFF_BYTES } from "../../tools/read.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { kindOf } from "../../transcript/kinds.js";
import type { RunState } from "../../transcript/run-state.js";
import { emptyUsage } from "../../transcript/usage.js";
import { fixedBytesOf } from "../setup/prompt-size.js";
import { itemText, namesContent } from "../setup/prompts.js";
import type { Session } from "../setup/session.js";
import { confirmedUsd } from "./projection.js";

const ignore = (): undefined => undefined;

/** What a map or a suite will cost, as far as that can be known before it runs. */
export interface Bill {
  model: string;
  /** The input of each child's first request, and what that alone costs with the cache at its best. Null with no known price. */
  floorTokens: number;
  floorUsd: number | null;
  /** From the newest stored run like it: how many `items` or attempts it completed, and the cost of all these at their rate. */
  estimate: { usd: number; run: string; items: number } | null;
  maxBudgetUsd: number;
}

type Floor = Pick<Bill, "model" | "floorTokens" | "floorUsd">;

/** For first requests that begin with `shared` tokens, and each have so many of their `own`. */
export function floorOf(model: ModelInfo, shared: number, own: readonly number[], batch?: boolean): Floor {
  const fresh = own.reduce((sum, tokens) => sum + tokens, own.length > 0 ? shared : 0);
  const cached = shared * Math.max(0, own.length - 1);
  const usage = { ...emptyUsage(), input_tokens: fresh, cache_read_input_tokens: cached };
  const usd = costOf(model, usage);
  const share = (batch && providerOf(model.id).batches?.priceShare) || 1;
  return { model: model.id, floorTokens: fresh + cached, floorUsd: usd && usd * share };
}

/** Of a file, as a read that takes it whole shows it: none of a binary one, and only the start of a long one. */
function shownBytes(path: string, { window }: ModelInfo): number {
  const stats = statOf(path);
  if (!stats?.isFile()) return 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const head = Buffer.allocUnsafe(SNIFF_BYTES);
    return head.subarray(0, readSync(descriptor, head)).includes(0) ? 0 : Math.min(window, WINDOW_BYTES, stats.size);
  } catch {
    return 0;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Of the file that each item names, if it names one. */
function fileTokens(items: readonly string[], cwd: string, model: ModelInfo): number[] {
  return items.map((item) => leastTokensIn(shownBytes(resolve(cwd, fileOf(item) ?? ""), model)));
}

/** Whether a stored run paid the prices that a job with or without `batch` will. */
export function isPricedAlike({ header, providerBatches }: RunState, batch = false): boolean {
  return batch ? header.options.batch === true : providerBatches.answered === 0;
}

/** `files` has the tokens of each item's file. */
function estimateOf({ plan, models }: Session, prompt: string, files: readonly number[]): Bill["estimate"] {
  const { agent, effort, reduce, batch } = plan.settings;
  const model = models.info(plan.models.child);
  const usdToRead = (tokens: readonly number[]): number =>
    tokens.reduce((sum, each) => sum + (floorOf(model, 0, [each], batch).floorUsd ?? 0), 0);
  for (const { dir, header } of headersOf(runDirs(plan.home), ignore)) {
    const { options } = header;
    if (!kindOf(header).hasItems || header.prompt !== prompt || options.agent !== agent || options.effort !== effort)
      continue;
    const state = replayIntact(dir, ignore);
    const { items, end, root } = state;
    // One that was redone has paid for several attempts.
    const isLike = (node: AgentNode): boolean =>
      node.status === "completed" && node.model === plan.models.child && node.attempt === 1 && (node.costUsd ?? 0) > 0;
    const like = items.filter(isLike);
    if (like.length === 0 || !isPricedAlike(state, batch)) continue;
    const reducers = reduce !== undefined && end?.reducedBy ? root.children.filter(({ spawn }) => spawn?.reduces) : [];
    // The first few files may be far smaller or larger than the rest. Children that cost less than their files did not read them.
    const paid = confirmedUsd(like);
    const theirFiles = usdToRead(
      fileTokens(
        like.map(({ item = "" }) => item),
        header.cwd,
        model,
      ),
    );
    const [then, now] = theirFiles <= paid ? [theirFiles, usdToRead(files)] : [0, 0];
    const each = (paid - then) / like.length + confirmedUsd(reducers) / items.length;
    return { usd: each * files.length + now, run: header.id, items: like.length };
  }
  return null;
}

export interface MapBill extends Bill {
  /** The floor if each child also reads its item's file once. Null if `{content}` has put that in the floor, or no item is a file. */
  readingUsd: number | null;
}

export function billOf(session: Session, prompt: string, items: readonly string[]): MapBill {
  const { plan, models } = session;
  const { agent = DEFAULT_TYPE, jsonSchema, cwd, batch } = plan.settings;
  const model = models.info(plan.models.child);
  const shared = leastTokensIn(
    fixedBytesOf(session, agent) + Buffer.byteLength(prompt + (JSON.stringify(jsonSchema) ?? "")),
  );
  const own = items.map((item) => leastTokensIn(Buffer.byteLength(itemText(item, prompt))));
  const bare = floorOf(model, shared, own, batch);
  const files = fileTokens(items, cwd, model);
  const hasContent = namesContent(prompt);
  // With `{content}`, an item whose file cannot be shown makes no request.
  const withFiles = files.flatMap((tokens, index) => (hasContent && tokens === 0 ? [] : [(own[index] ?? 0) + tokens]));
  const reading = floorOf(model, shared, withFiles, batch);
  const floor = hasContent ? reading : bare;
  const estimate = estimateOf(session, prompt, files);
  return {
    ...floor,
    readingUsd: reading.floorTokens > floor.floorTokens ? reading.floorUsd : null,
    estimate: estimate && { ...estimate, usd: Math.max(estimate.usd, floor.floorUsd ?? 0) },
    maxBudgetUsd: limitsOf(plan.settings).maxBudgetUsd,
  };
}

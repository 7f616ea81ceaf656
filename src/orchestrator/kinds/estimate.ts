import { resolve } from "node:path";
import { fileOf } from "../../base/item.js";
import { leastTokensIn } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import { statOf } from "../../config/files/text-file.js";
import { costOf, type ModelInfo } from "../../model/catalog.js";
import { providerOf } from "../../model/providers.js";
import { limitsOf } from "../../runs/limits.js";
import { headersOf, replayIntact, runDirs } from "../../runs/stored-runs.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { kindOf } from "../../transcript/kinds.js";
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

/** Of the file that an item names, if it names one. A longer file is cut to a part of the window. */
function fileTokens(item: string, cwd: string, { window }: ModelInfo): number {
  const stats = statOf(resolve(cwd, fileOf(item) ?? ""));
  return stats?.isFile() ? leastTokensIn(Math.min(window, stats.size)) : 0;
}

function estimateOf({ plan }: Session, prompt: string, count: number): Bill["estimate"] {
  const { agent, effort, reduce } = plan.settings;
  for (const { dir, header } of headersOf(runDirs(plan.home), ignore)) {
    const { options } = header;
    if (!kindOf(header).hasItems || header.prompt !== prompt || options.agent !== agent || options.effort !== effort)
      continue;
    const { items, end, root } = replayIntact(dir, ignore);
    // One that was redone has paid for several attempts.
    const isLike = (node: AgentNode): boolean =>
      node.status === "completed" && node.model === plan.models.child && node.attempt === 1 && (node.costUsd ?? 0) > 0;
    const like = items.filter(isLike);
    if (like.length === 0) continue;
    const reducers = reduce !== undefined && end?.reducedBy ? root.children.filter(({ spawn }) => spawn?.reduces) : [];
    const each = confirmedUsd(like) / like.length + confirmedUsd(reducers) / items.length;
    return { usd: each * count, run: header.id, items: like.length };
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
  const reading = floorOf(
    model,
    shared,
    items.map((item, index) => (own[index] ?? 0) + fileTokens(item, cwd, model)),
    batch,
  );
  const floor = namesContent(prompt) ? reading : bare;
  const estimate = estimateOf(session, prompt, items.length);
  return {
    ...floor,
    readingUsd: reading.floorTokens > floor.floorTokens ? reading.floorUsd : null,
    estimate: estimate && { ...estimate, usd: Math.max(estimate.usd, floor.floorUsd ?? 0) },
    maxBudgetUsd: limitsOf(plan.settings).maxBudgetUsd,
  };
}

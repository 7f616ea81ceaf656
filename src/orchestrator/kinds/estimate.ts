import { resolve } from "node:path";
import { fileOf } from "../../base/item.js";
import { leastTokensIn } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import { statOf } from "../../config/files/text-file.js";
import { costOf } from "../../model/catalog.js";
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

/** What a map will cost, as far as that can be known before it runs. */
export interface Bill {
  model: string;
  /** The input of each child's first request, and what that alone costs with the cache at its best. Null with no known price. */
  floorTokens: number;
  floorUsd: number | null;
  /** From the newest stored map with the same prompt, model and agent type: its completed items, and all of these at their rate. */
  estimate: { usd: number; run: string; items: number } | null;
  maxBudgetUsd: number;
}

/** What each child's first message holds that its siblings' do not. */
function ownTokens(session: Session, prompt: string, items: readonly string[]): number[] {
  const { plan, models } = session;
  // A longer file is cut to a part of the window.
  const most = models.info(plan.models.child).window;
  const contentOf = (item: string): number =>
    namesContent(prompt) ? Math.min(most, statOf(resolve(plan.settings.cwd, fileOf(item) ?? ""))?.size ?? 0) : 0;
  return items.map((item) => leastTokensIn(Buffer.byteLength(itemText(item, prompt)) + contentOf(item)));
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

export function billOf(session: Session, prompt: string, items: readonly string[]): Bill {
  const { plan, models } = session;
  const { agent = DEFAULT_TYPE, jsonSchema } = plan.settings;
  const model = models.info(plan.models.child);
  const shared = leastTokensIn(
    fixedBytesOf(session, agent) + Buffer.byteLength(prompt + (JSON.stringify(jsonSchema) ?? "")),
  );
  const own = ownTokens(session, prompt, items).reduce((sum, tokens) => sum + tokens, 0);
  const usage = {
    ...emptyUsage(),
    input_tokens: own + (items.length > 0 ? shared : 0),
    cache_read_input_tokens: shared * Math.max(0, items.length - 1),
  };
  const floorUsd = costOf(model, usage);
  const estimate = estimateOf(session, prompt, items.length);
  return {
    model: model.id,
    floorTokens: usage.input_tokens + usage.cache_read_input_tokens,
    floorUsd,
    estimate: estimate && { ...estimate, usd: Math.max(estimate.usd, floorUsd ?? 0) },
    maxBudgetUsd: limitsOf(plan.settings).maxBudgetUsd,
  };
}

import { leastTokensIn } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import { type Bill, floorOf, isPricedAlike } from "../../orchestrator/kinds/estimate.js";
import { confirmedUsd } from "../../orchestrator/kinds/projection.js";
import { planRun } from "../../orchestrator/setup/plan.js";
import { fixedBytesOf } from "../../orchestrator/setup/prompt-size.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";
import { drySession, type Session } from "../../orchestrator/setup/session.js";
import { limitsOf } from "../../runs/limits.js";
import { headersOf, replayIntact, runDirs } from "../../runs/stored-runs.js";
import { kindOf } from "../../transcript/kinds.js";
import { totalUsd } from "../../transcript/usage.js";
import type { Case, Suite, Variant } from "../suite.js";
import { promptOf } from "./attempts.js";
import { hashOf } from "./hashes.js";
import { attemptOptionsOf, runOptionsOf } from "./options.js";

const ignore = (): undefined => undefined;

/** Attempts of one variant that have the same options, with the tokens of each one's prompt. */
interface Group {
  variant: string;
  session: Session;
  own: number[];
}

/** From the newest run of this suite that has completed attempts of every variant, on the same models. */
function estimateOf(
  home: string,
  name: string,
  groups: readonly Group[],
  plain: boolean,
  batch?: boolean,
): Bill["estimate"] {
  for (const { dir, header } of headersOf(runDirs(home), ignore)) {
    if (!kindOf(header).hasAttempts || header.prompt !== name) continue;
    const state = replayIntact(dir, ignore);
    const { suite, batches } = state;
    if ((suite.record?.plain ?? false) !== plain || !isPricedAlike(state, batch)) continue;
    const samples = groups.map(({ variant, session }) =>
      (suite.record?.attempts ?? [])
        .flatMap((attempt) => (attempt.variant === variant && batches.get(attempt.key)?.members) || [])
        .filter(
          ({ status, model, costUsd }) => status === "completed" && model === session.plan.models.parent && costUsd,
        ),
    );
    if (samples.some((nodes) => nodes.length === 0)) continue;
    const usd = samples.reduce(
      (sum, nodes, at) => sum + (confirmedUsd(nodes) / nodes.length) * (groups[at]?.own.length ?? 0),
      0,
    );
    return { usd, run: header.id, items: new Set(samples.flat()).size };
  }
  return null;
}

/** What these attempts will cost, without their graders. It needs no key. */
export async function suiteBillOf(
  { suite, given, plain }: { suite: Suite; given: CommonOptions; plain: boolean },
  attempts: readonly { case: Case; variant: Variant }[],
): Promise<Bill> {
  const byOptions = new Map<string, Group>();
  for (const { case: each, variant } of attempts) {
    const key = hashOf([each.options, variant.name]);
    const group = byOptions.get(key) ?? {
      variant: variant.name,
      session: await drySession("run", attemptOptionsOf(suite, each, given, variant)),
      own: [],
    };
    byOptions.set(key, group);
    group.own.push(leastTokensIn(Buffer.byteLength(promptOf(each, variant))));
  }
  const groups = [...byOptions.values()];
  const floors = groups.map(({ session, own }) => {
    const { models, settings } = session.plan;
    const shared = plain ? 0 : fixedBytesOf(session, settings.agent ?? DEFAULT_TYPE, models.parent, 0);
    return floorOf(session.models.info(models.parent), leastTokensIn(shared), own, settings.batch);
  });
  const { home, settings } = await planRun("suite", runOptionsOf(suite, given));
  return {
    model: [...new Set(floors.map(({ model }) => model))].join(", "),
    floorTokens: floors.reduce((sum, { floorTokens }) => sum + floorTokens, 0),
    floorUsd: totalUsd(floors.map(({ floorUsd }) => floorUsd)),
    estimate: estimateOf(home, suite.name, groups, plain, settings.batch),
    maxBudgetUsd: limitsOf(settings).maxBudgetUsd,
  };
}

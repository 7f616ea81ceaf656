import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Lock } from "../../base/lock.js";
import type { Host } from "../../loop/host.js";
import { headersOf } from "../../runs/stored-runs.js";
import { BUILTIN_TOOLS } from "../../tools/builtin.js";
import { AgentNode, Batch } from "../../transcript/agent-node.js";
import type { Draft } from "../../transcript/jsonl.js";
import { KINDS } from "../../transcript/kinds.js";
import { runPaths } from "../../transcript/run-paths.js";
import { ROOT_ID, type RunRecordOf } from "../../transcript/run-records.js";
import type { CommonOptions } from "../setup/run-options.js";
import { drySession, environmentOf, type Session } from "../setup/session.js";
import { Setups } from "../setup/setups.js";
import { EarlierRun } from "./earlier-run.js";
import { type Claims, Reuser } from "./reuser.js";

/** What `reuse` would make of each child. */
export interface ReusePreview {
  /** Null if no child of that run can be reused. The warnings say why. */
  run: string | null;
  /** `why` it would run, or null if it would be reused. */
  children: { description: string; item: string | null; why: string | null }[];
  warnings: string[];
}

const nothing = async (): Promise<undefined> => undefined;
/** All that a call which only reads can ask for, in a run with no hooks and nobody to approve it. */
const HOST: Pick<Host, "lock" | "unlock" | "watch" | "ask"> = {
  lock: nothing,
  unlock: () => undefined,
  watch: nothing,
  ask: async () => "unanswered",
};

async function reasonsFor(
  nodes: readonly AgentNode[],
  session: Session,
  earlier: EarlierRun,
  runDir: string,
): Promise<(string | undefined)[]> {
  const { plan, models, hostedTools } = session;
  const setups = new Setups({ ...session, env: environmentOf(plan, models.connections) }, runDir, [
    runPaths.outputs(runDir),
  ]);
  const wasInCode = (name: string): boolean => earlier.state.session.tools.includes(name);
  const reuser = new Reuser(earlier, ({ name }) => BUILTIN_TOOLS.has(name) || hostedTools.has(name) || wasInCode(name));
  const taken = new Set<AgentNode>();
  const claims: Claims = { isTaken: (node) => taken.has(node), take: (node) => Boolean(taken.add(node)) };
  const { signal } = new AbortController();
  const turns = new Lock(Math.min(plan.settings.concurrency, plan.maxShells));
  const reasonFor = async (node: AgentNode): Promise<string | undefined> => {
    const setup = setups.of(node, node.spawn?.model ?? plan.models.child);
    const assignment = setups.assignmentOf(node, "", "", { isolated: node.spawn?.isolated ?? false });
    return reuser.serve(node, { setup, assignment, host: HOST as Host, signal }, claims);
  };
  return Promise.all(nodes.map((node) => turns.run(() => reasonFor(node))));
}

/** Replays in the user's own folder, and stores nothing. `nodes` are by default the earlier run's own children. */
async function previewOf(session: Session, nodes?: readonly AgentNode[]): Promise<ReusePreview> {
  const { plan } = session;
  const warnings = plan.files.warnings.filter((warning) => warning.startsWith("--reuse"));
  const runDir = realpathSync(mkdtempSync(join(tmpdir(), "brood-reuse-")));
  try {
    for (const folder of [runPaths.agents(runDir), runPaths.outputs(runDir)]) mkdirSync(folder);
    const earlier = plan.settings.reuse ? EarlierRun.open(plan, runDir, (text) => warnings.push(text)) : undefined;
    const children = nodes ?? earlier?.children ?? [];
    const reasons = earlier ? await reasonsFor(children, session, earlier, runDir) : undefined;
    if (earlier && plan.hooks.length + Object.keys(plan.mcpServers).length > 0)
      warnings.push("A dry run starts no hook or MCP server, so the run itself may reuse more children, or fewer.");
    return {
      run: earlier?.id ?? null,
      children: children.map(({ spawn, item = null }, index) => ({
        description: spawn?.description ?? "",
        item,
        why: reasons ? (reasons[index] ?? null) : "there is no run to reuse",
      })),
      warnings,
    };
  } finally {
    rmSync(runDir, { recursive: true, force: true });
  }
}

/** For the children that a map's `spawn` would start. */
export function previewItems(session: Session, draft: Draft<RunRecordOf<"spawn">>): Promise<ReusePreview> {
  const spawn = { n: 0, at: 0, ...draft };
  const batch = new Batch(spawn.key, new AgentNode(ROOT_ID, 0), false);
  const nodes = (spawn.items ?? []).map((item, index) => new AgentNode(`a${index}`, index + 1, batch, spawn, item));
  return previewOf(session, nodes);
}

/** For the earlier run's own children. */
export async function previewAgain(options: CommonOptions): Promise<ReusePreview> {
  const session = await drySession("run", options);
  const { home, settings } = session.plan;
  // What --model and --agent mean depends on the kind.
  const kind = settings.reuse && headersOf([runPaths.run(home, settings.reuse)], () => undefined)[0]?.header.kind;
  return previewOf(kind && kind !== "run" && !KINDS[kind].hasAttempts ? await drySession(kind, options) : session);
}

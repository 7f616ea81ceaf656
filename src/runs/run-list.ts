import { statSync } from "node:fs";
import { messageOf } from "../base/errors.js";
import { ignore, type Warn } from "../transcript/jsonl.js";
import { type Kind, kindOf } from "../transcript/kinds.js";
import type { AgentStatus } from "../transcript/outcome.js";
import { readRunRecords } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunState } from "../transcript/run-state.js";
import { buildResult, type RunResult } from "./result.js";
import { headersOf, readRun, runDirs } from "./stored-runs.js";

const TAIL_BYTES = 4096;

export interface RunListing {
  session_id: string;
  name: string | null;
  kind: RunResult["kind"];
  /** A map that has completed only the items that its `limit` allowed is `paused`. */
  status: AgentStatus;
  /** It is `paused` because its process ended without finishing it. */
  killed: boolean;
  /** ISO 8601. */
  started_at: string;
  cwd: string;
  prompt: string;
  children: number;
  /** A map's items that have not ended, or a suite's attempts that have no score. */
  items_left: number;
  total_cost_usd: number | null;
  unconfirmed_usd: number | null;
}

type Standing = Pick<
  RunListing,
  "status" | "killed" | "children" | "items_left" | "total_cost_usd" | "unconfirmed_usd"
>;

/** A score by checks that have since changed is none. */
function attemptsLeft({ suite, batches }: RunState): number {
  const scoredBy = (key: string): string | undefined =>
    suite.scores.get(batches.get(key)?.members[0]?.id ?? "")?.checksHash;
  return suite.record?.attempts.filter(({ key, checksHash }) => scoredBy(key) !== checksHash).length ?? 0;
}

async function standingOf(dir: string, { hasAttempts }: Kind): Promise<Standing> {
  const tail = Math.max(0, statSync(runPaths.journal(dir)).size - TAIL_BYTES);
  const last = [...readRunRecords(dir, ignore, tail)].at(-1);
  // The last record of a run that ended has all that a list needs, but for the attempts that a suite has left.
  if (last?.type === "run_end" && (!hasAttempts || last.status === "completed"))
    return { ...standingFrom(last.status, last), killed: false };
  const { state, live } = await readRun(dir, ignore);
  const itemsLeft = hasAttempts ? attemptsLeft(state) : state.totals.itemsLeft;
  const standing = standingFrom(buildResult(state, dir, live).status, { ...state.totals, itemsLeft });
  return { ...standing, killed: !live && !state.end };
}

function standingFrom(
  status: AgentStatus,
  { children, itemsLeft, costUsd, unconfirmedUsd }: RunState["totals"],
): Omit<Standing, "killed"> {
  return {
    status: status === "completed" && itemsLeft > 0 ? "paused" : status,
    children,
    items_left: itemsLeft,
    total_cost_usd: costUsd,
    unconfirmed_usd: unconfirmedUsd,
  };
}

/** Every run in the home folder, newest first. One that cannot be opened is left out, and named through `onWarning`. */
export async function listRuns({
  home,
  onWarning = ignore,
}: {
  home?: string;
  onWarning?: Warn;
} = {}): Promise<RunListing[]> {
  const listings: RunListing[] = [];
  for (const { dir, header } of headersOf(runDirs(home), onWarning)) {
    const { id, name = null, kind, at, cwd, prompt } = header;
    const standing = await standingOf(dir, kindOf(header)).catch((error: unknown) => onWarning(messageOf(error)));
    if (!standing) continue;
    listings.push({ session_id: id, name, kind, started_at: new Date(at).toISOString(), cwd, prompt, ...standing });
  }
  return listings;
}

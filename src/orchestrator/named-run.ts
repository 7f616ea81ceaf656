import { hash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { messageOf, UsageError } from "../base/errors.js";
import { realFolder } from "../config/folders.js";
import { flagOf } from "../config/options.js";
import { buildResult } from "../runs/result.js";
import { lockRun } from "../runs/run-lock.js";
import { readRun, resolveHome, runsNamed } from "../runs/stored-runs.js";
import type { KindName } from "../transcript/kinds.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunRecordOf } from "../transcript/run-records.js";
import type { PreparedRun } from "./hosted-run.js";
import type { Finished } from "./job.js";
import type { Lifetime } from "./setup/lifetime.js";
import { type CommonOptions, withJsonSchemas } from "./setup/run-options.js";

const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:/@+-]{0,99}$/u;
/** Commands take these for something else. */
const RESERVED = /^(last|root|\d+)$/;
/** With another value for one of these, a finished result is not the one that was asked for. */
const OF_THE_JOB = [
  "model",
  "childModel",
  "effort",
  "agent",
  "appendSystemPrompt",
  "jsonSchema",
  "reduce",
  "reduceSchema",
] as const;

/** What the header of a run with a name holds. */
export type Naming = Pick<RunRecordOf<"run">, "name" | "job">;

export interface NameOption {
  /** The same job under the same name, in the same folder, goes on where it stood, or gives the result that it has. */
  name?: string;
}

export interface NamedJob extends NameOption {
  kind: KindName;
  options: CommonOptions;
  /** Plain data that makes it this job and no other, each part under the words that a message calls it by. */
  job: Record<string, unknown>;
}

export interface NamedStart extends NamedJob {
  /** Makes the run, with `naming` in its header. */
  create(naming: Naming): Promise<PreparedRun>;
  /** Takes up the unfinished run with this id. */
  takeUp(id: string): Promise<PreparedRun>;
}

function checkName(name: unknown): string {
  if (typeof name === "string" && NAME.test(name) && !RESERVED.test(name)) return name.normalize();
  throw new UsageError(
    `--name takes one word of up to 100 letters, digits and _ - . : / @ +, other than last, root or a number, not ${JSON.stringify(name)}.`,
  );
}

function digestsOf({ kind, options: asked, job }: NamedJob): Record<string, string> {
  const options = withJsonSchemas(asked);
  const parts = {
    "the kind of run": kind,
    ...job,
    ...Object.fromEntries(OF_THE_JOB.map((key) => [flagOf(key), options[key]])),
  };
  const given = Object.entries(parts).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([part, value]) => [part, hash("sha256", JSON.stringify(value), "base64url")]));
}

/** The run that has the name in this working folder. */
export function runUnder(name: string, { cwd, home }: CommonOptions): ReturnType<typeof runsNamed>[number] | undefined {
  const folder = realFolder(cwd ?? ".", "cwd");
  return runsNamed(checkName(name), home).find(({ header }) => header.cwd === folder);
}

/** Two commands that start at once must not both find the name free. */
async function holdName(name: string, cwd: string, home: string, lifetime: Lifetime): Promise<void> {
  const dir = runPaths.name(home, hash("sha256", `${cwd}\0${name}`));
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new UsageError(
      `Could not note the run's name: ${messageOf(error)}. Set BROOD_HOME to a folder that you can write in.`,
    );
  }
  const lock = await lockRun(dir, name);
  lifetime.onEnd(() => lock.release());
}

/** Holds the name until the job ends. It gives the folder of the run that has it already, or else what a new one's header needs. */
export async function claimName(start: NamedJob, lifetime: Lifetime): Promise<{ dir: string } | Naming> {
  if (start.name === undefined) return {};
  const name = checkName(start.name);
  const cwd = realFolder(start.options.cwd ?? ".", "cwd");
  const home = resolveHome(start.options.home);
  const job = digestsOf(start);
  await holdName(name, cwd, home, lifetime);
  const found = runUnder(name, { cwd, home });
  if (!found) return { name, job };

  const { dir, header } = found;
  const differing = Object.keys({ ...header.job, ...job }).filter((part) => header.job?.[part] !== job[part]);
  if (differing.length > 0)
    throw new UsageError(
      `The name ${name} belongs to run ${header.id}, which is another job: it differs in ${header.kind === start.kind ? differing.join(" and ") : `being a ${header.kind}`}. Choose another name, or free this one with \`brood rm ${header.id}\`.`,
    );
  return { dir };
}

/** Starts a job, unless this folder has it under that name already: then it goes on, or gives the result that it has. */
export async function underName(start: NamedStart, lifetime: Lifetime): Promise<PreparedRun | Finished> {
  const claim = await claimName(start, lifetime);
  if (!("dir" in claim)) return start.create(claim);
  const { dir } = claim;
  const { state, live } = await readRun(dir, lifetime.warn);
  if (live || state.end?.status !== "completed" || state.end.itemsLeft > 0) return start.takeUp(basename(dir));
  lifetime.warn(
    `The run named ${start.name} completed at ${new Date(state.end.at).toISOString()}. This is its result, and nothing more was spent.`,
  );
  return { finished: buildResult(state, dir, false) };
}

import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { customAlphabet } from "nanoid";
import { messageOf, UsageError } from "../base/errors.js";
import { leastTokensIn, oneLine } from "../base/text.js";
import { DEFAULT_TYPE } from "../config/agent-types.js";
import { FORMAT, StorageError } from "../transcript/jsonl.js";
import { RunJournal } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import { ROOT_ID, type RunRecordOf } from "../transcript/run-records.js";
import { RunState } from "../transcript/run-state.js";
import type { PreparedRun } from "./hosted-run.js";
import { type ItemSource, listItems } from "./items.js";
import { type Job, startJob } from "./job.js";
import { Models } from "./models.js";
import { lockRun } from "./run-lock.js";
import { type CommonOptions, type Plan, planRun } from "./run-options.js";
import { Setups } from "./setups.js";

// An id is typed on command lines, so it has no dash, no upper case, and no letter that looks like a digit.
const newRunId = customAlphabet("23456789abcdefghjkmnpqrstuvwxyz", 12);

export interface RunOptions extends CommonOptions {
  prompt: string;
}

export interface MapOptions extends RunOptions, ItemSource {
  /** Run only the first so many items. A resume does the rest. */
  limit?: number;
}

export function checkPrompt(prompt: unknown): string {
  if (typeof prompt === "string" && prompt.trim() !== "") return prompt;
  throw new UsageError('The prompt is empty. Say what the job is, as in: brood run "Summarise this project".');
}

export function deferBeyond(limit: number | undefined): PreparedRun["defer"] {
  if (limit === undefined) return undefined;
  if (Number.isInteger(limit) && limit > 0) return (items) => items.slice(limit);
  throw new UsageError(`--limit must be a whole number above 0, not ${limit}.`);
}

/** Checks the key and the models, which is free. */
export async function checkModels(
  plan: Plan,
  kind: "run" | "map",
  signal: AbortSignal,
  warnings: string[],
): Promise<Models> {
  const models = new Models(plan, kind, signal);
  await models.check((message) => warnings.push(message));
  return models;
}

/** Refuses a prompt that would not fit even in an empty context. */
export function checkFits(plan: Plan, models: Models, kind: "run" | "map", prompt: string): void {
  const [model, depth] = kind === "run" ? [plan.models.parent, 0] : [plan.models.child, 1];
  const { system, tools, model: info } = new Setups(plan, models, "", []).get(DEFAULT_TYPE, model, depth);
  const own = leastTokensIn(Buffer.byteLength(prompt));
  const fixed = leastTokensIn(Buffer.byteLength(system + JSON.stringify(tools)));
  if (own + fixed <= info.window) return;
  throw new UsageError(
    `The prompt is about ${own} tokens, or ${own + fixed} with the system prompt and tools, and the context window is ${info.window}. ` +
      "Put the long part in a file that agents can read, or raise --context-window.",
  );
}

export function sessionOf(plan: Plan, models: Models): Omit<RunRecordOf<"resume">, "n" | "at" | "type"> {
  const limits = models.configured.map((id) => {
    const { window, maxOutputTokens } = models.info(id);
    return [id, { window, maxOutputTokens }] as const;
  });
  return {
    options: plan.settings,
    model: plan.models.parent,
    childModel: plan.models.child,
    models: Object.fromEntries(limits),
    tools: [...plan.customTools.keys()],
  };
}

type Origin = Pick<RunRecordOf<"run">, "kind" | "prompt" | "forkedFrom">;

/** Makes a run's folder and takes it. `fill` writes what the run starts from; if that fails, nothing is left behind. */
export async function createRun(
  plan: Plan,
  models: Models,
  origin: Origin,
  fill?: (journal: RunJournal) => void,
): Promise<Pick<PreparedRun, "journal" | "unlock">> {
  const id = newRunId();
  let dir = runPaths.run(plan.home, id);
  try {
    for (const folder of [runPaths.agents(dir), runPaths.outputs(dir)])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    dir = realpathSync(dir);
  } catch (error) {
    throw new UsageError(
      `Could not make a folder for the run: ${messageOf(error)}. Set BROOD_HOME to a folder that you can write in.`,
    );
  }
  const places = { cwd: plan.settings.cwd, startedIn: realpathSync(".") };
  const header = {
    n: 1,
    at: Date.now(),
    type: "run",
    format: FORMAT,
    id,
    ...origin,
    ...places,
    ...sessionOf(plan, models),
  } as const;
  const journal = new RunJournal(dir, new RunState(header));
  let unlock: (() => void) | undefined;
  try {
    unlock = await lockRun(dir);
    journal.copy(header);
    fill?.(journal);
    return { journal, unlock };
  } catch (error) {
    unlock?.();
    journal.close();
    rmSync(dir, { recursive: true, force: true });
    throw error instanceof StorageError ? new UsageError(error.message) : error;
  }
}

async function prepareNew(
  kind: "run" | "map",
  prompt: string,
  options: CommonOptions,
  signal: AbortSignal,
  fill?: (journal: RunJournal) => void,
): Promise<PreparedRun> {
  const plan = planRun(kind, options);
  const warnings: string[] = [];
  const models = await checkModels(plan, kind, signal, warnings);
  checkFits(plan, models, kind, prompt);
  return {
    plan,
    models,
    warnings,
    resumed: false,
    ...(await createRun(plan, models, { kind, prompt, forkedFrom: [] }, fill)),
  };
}

/** Starts a job: a parent agent works on the prompt, and delegates as it sees fit. */
export function run(options: RunOptions): Job {
  const { prompt, ...common } = { ...options };
  return startJob(common.signal, async (signal) => prepareNew("run", checkPrompt(prompt), common, signal));
}

/** Starts one child for each item, with no parent model. `{item}` in the prompt stands for the item. */
export function map(options: MapOptions): Job {
  const { prompt, items: given, glob, exclude, limit, ...common } = { ...options };
  return startJob(common.signal, async (signal) => {
    checkPrompt(prompt);
    const defer = deferBeyond(limit);
    const items = await listItems({ items: given, glob, exclude, cwd: common.cwd });
    const spawn = {
      key: "map",
      parentId: ROOT_ID,
      description: oneLine(prompt, 60),
      prompt,
      agentType: DEFAULT_TYPE,
      background: false,
      items,
    };
    return {
      ...(await prepareNew("map", prompt, common, signal, (journal) => journal.append({ type: "spawn", ...spawn }))),
      defer,
    };
  });
}

import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { customAlphabet } from "nanoid";
import { messageOf, UsageError } from "../base/errors.js";
import { oneLine, plural } from "../base/text.js";
import { DEFAULT_TYPE } from "../config/agent-types.js";
import { lockRun } from "../runs/run-lock.js";
import { FORMAT, StorageError } from "../transcript/jsonl.js";
import { RunJournal } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import { ROOT_ID, type RunRecordOf } from "../transcript/run-records.js";
import { RunState } from "../transcript/run-state.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { AgentDriver } from "./kinds/agent.js";
import { type ItemSource, listItems } from "./kinds/items.js";
import { checkItemLimit, MapDriver } from "./kinds/map.js";
import type { Lifetime } from "./setup/lifetime.js";
import { checkFits } from "./setup/prompt-size.js";
import type { CommonOptions } from "./setup/run-options.js";
import { openSession, type Session, sessionRecord } from "./setup/session.js";

// An id is typed on command lines, so it has no dash, no upper case, and no letter that looks like a digit.
// It starts with a letter, so that `brood undo 3`, meant for a child, cannot name some other run.
const LETTERS = "abcdefghjkmnpqrstuvwxyz";
const newRunId = (): string => customAlphabet(LETTERS, 1)() + customAlphabet(`23456789${LETTERS}`, 11)();

export interface RunOptions extends CommonOptions {
  prompt: string;
}

export interface MapOptions extends RunOptions, ItemSource {
  /** Run only the first so many items. A resume does the rest. */
  limit?: number;
}

const EXAMPLES = {
  run: { code: 'run({ prompt: "Summarise this project" })', command: 'brood run "Summarise this project"' },
  map: {
    code: 'map({ prompt: "Summarise {item}", glob: "src/**/*.ts" })',
    command: `brood map "Summarise {item}" --glob 'src/**/*.ts'`,
  },
};

export function checkPrompt(prompt: unknown, kind: keyof typeof EXAMPLES = "run"): string {
  const { code, command } = EXAMPLES[kind];
  if (typeof prompt !== "string") throw new UsageError(`The options need a prompt, as in: ${code}.`);
  if (prompt.trim() === "") throw new UsageError(`The prompt is empty. Say what the job is, as in: ${command}.`);
  return prompt;
}

type Origin = Pick<RunRecordOf<"run">, "prompt" | "forkedFrom">;

/** Makes a run's folder and takes it. `fill` writes what the run starts from. A run that is refused leaves nothing behind. */
export async function createRun(
  session: Session,
  origin: Origin,
  lifetime: Lifetime,
  fill?: (journal: RunJournal) => void,
): Promise<Omit<PreparedRun, "driver">> {
  const { home, kind, settings } = session.plan;
  checkFits(session, origin.prompt);
  const id = newRunId();
  let dir = runPaths.run(home, id);
  try {
    for (const folder of [runPaths.agents(dir), runPaths.outputs(dir)])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    dir = realpathSync(dir);
  } catch (error) {
    throw new UsageError(
      `Could not make a folder for the run: ${messageOf(error)}. Set BROOD_HOME to a folder that you can write in.`,
    );
  }
  lifetime.onEnd((refused) => refused && rmSync(dir, { recursive: true, force: true }));
  const places = { cwd: settings.cwd, startedIn: realpathSync(".") };
  const header = {
    n: 1,
    at: Date.now(),
    type: "run",
    format: FORMAT,
    id,
    kind,
    ...origin,
    ...places,
    ...sessionRecord(session),
  } as const;
  const journal = new RunJournal(dir, new RunState(header));
  const lock = await lockRun(dir);
  lifetime.onEnd(() => lock.release());
  lifetime.onEnd(() => journal.close());
  const context = await session.hooks.greet(
    journal,
    origin.forkedFrom.length > 0 ? "fork" : "startup",
    origin.prompt,
    lifetime,
  );
  try {
    journal.copy(header);
    fill?.(journal);
  } catch (error) {
    throw error instanceof StorageError ? new UsageError(error.message) : error;
  }
  return { session, journal, lock, context, resumed: false };
}

/** Starts a job: a parent agent works on the prompt, and delegates as it sees fit. */
export function run(options: RunOptions): Job {
  const { prompt, ...common } = { ...options };
  return startJob(common.signal, async (lifetime) => {
    checkPrompt(prompt);
    const session = await openSession("run", common, lifetime);
    return { ...(await createRun(session, { prompt, forkedFrom: [] }, lifetime)), driver: new AgentDriver() };
  });
}

/** Starts one child for each item, with no parent model. `{item}` in the prompt stands for the item. */
export function map(options: MapOptions): Job {
  const { prompt, items: given, glob, exclude, limit, ...common } = { ...options };
  return startJob(common.signal, async (lifetime) => {
    checkPrompt(prompt, "map");
    checkItemLimit(limit);
    const items = await listItems({ items: given, glob, exclude, cwd: common.cwd });
    const stray = prompt.includes("{item}") ? undefined : /\{ *(item|file|filename|path|line)? *\}/i.exec(prompt)?.[0];
    if (stray)
      lifetime.warn(
        `The prompt has ${stray} but no {item}, which is what stands for the item. Each child is still told its item.`,
      );
    const repeats = items.length - new Set(items).size;
    if (repeats > 0)
      lifetime.warn(`${plural(repeats, "item repeats", "items repeat")} an earlier one, and will be run again.`);
    const session = await openSession("map", common, lifetime);
    const { isolates: isolated, settings } = session.plan;
    const children = {
      description: oneLine(prompt, 60),
      prompt,
      agentType: DEFAULT_TYPE,
      items,
      isolated,
      outputSchema: settings.jsonSchema,
    };
    const spawn = { type: "spawn", key: "map", parentId: ROOT_ID, background: false, ...children } as const;
    const created = await createRun(session, { prompt, forkedFrom: [] }, lifetime, (journal) => journal.append(spawn));
    return { ...created, driver: new MapDriver({ limit }) };
  });
}

import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { customAlphabet } from "nanoid";
import { messageOf, UsageError } from "../base/errors.js";
import { lockRun } from "../runs/run-lock.js";
import { asRefusal, FORMAT } from "../transcript/jsonl.js";
import { RunJournal } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunRecordOf } from "../transcript/run-records.js";
import { RunState } from "../transcript/run-state.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { AgentDriver } from "./kinds/agent.js";
import { type NameOption, type Naming, underName } from "./named-run.js";
import { prepareResume } from "./resume.js";
import { checkPrompt } from "./setup/check-prompt.js";
import type { Lifetime } from "./setup/lifetime.js";
import { checkFits } from "./setup/prompt-size.js";
import type { CommonOptions } from "./setup/run-options.js";
import { openSession, type Session, sessionRecord } from "./setup/session.js";
import { expandCommand } from "./setup/slash-command.js";

// An id is typed on command lines, so it has no dash, no upper case, and no letter that looks like a digit.
// It starts with a letter, so that `brood undo 3`, meant for a child, cannot name some other run.
const LETTERS = "abcdefghjkmnpqrstuvwxyz";
const newRunId = (): string => customAlphabet(LETTERS, 1)() + customAlphabet(`23456789${LETTERS}`, 11)();

export interface RunOptions extends CommonOptions, NameOption {
  prompt: string;
}

type Origin = Pick<RunRecordOf<"run">, "prompt" | "forkedFrom"> & Naming;

/** Makes a run's folder and takes it. `fill` writes what the run starts from. A run that is refused leaves nothing behind. */
export async function createRun(
  session: Session,
  origin: Origin,
  lifetime: Lifetime,
  fill?: (journal: RunJournal, prompt: string) => void | Promise<void>,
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
  const { hasParent, hasItems } = journal.state.kind;
  const isOpening = hasParent && origin.forkedFrom.length === 0;
  const said = hasParent || hasItems ? await expandCommand(session, origin.prompt, lifetime, isOpening) : undefined;
  try {
    journal.copy(header);
    await fill?.(journal, said?.text ?? origin.prompt);
    for (const draft of said?.records ?? []) journal.append(draft);
  } catch (error) {
    throw asRefusal(error);
  }
  return { session, journal, lock, context, resumed: false };
}

/** Starts a job: a parent agent works on the prompt, and delegates as it sees fit. */
export function run(options: RunOptions): Job {
  const { prompt, name, ...common } = { ...options };
  return startJob(common.signal, (lifetime) => {
    const job = { "the prompt": checkPrompt(prompt) };
    const create = async (naming: Naming): Promise<PreparedRun> => {
      const session = await openSession("run", common, lifetime);
      const created = await createRun(session, { prompt, forkedFrom: [], ...naming }, lifetime);
      return { ...created, driver: new AgentDriver() };
    };
    const takeUp = (id: string): Promise<PreparedRun> => prepareResume(id, common, lifetime);
    return underName({ name, kind: "run", options: common, job, create, takeUp }, lifetime);
  });
}

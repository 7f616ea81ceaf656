import { messageOf, UsageError } from "../../base/errors.js";
import { needsWorkspace } from "../../checks/run-checks.js";
import type { Lifetime } from "../../orchestrator/setup/lifetime.js";
import { type Plan, planRun } from "../../orchestrator/setup/plan.js";
import { checkFits } from "../../orchestrator/setup/prompt-size.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";
import { openSession, policyOf, type Session } from "../../orchestrator/setup/session.js";
import type { AttemptEntry } from "../../transcript/suite-records.js";
import { hasFiles } from "../plain.js";
import type { Case, Suite, Variant } from "../suite.js";
import { type Caps, withinCaps } from "./caps.js";
import { CaseHasher, hashOf } from "./hashes.js";
import { attemptOptionsOf, binding, graderOptionsOf, influential, refuseMisplaced, runOptionsOf } from "./options.js";
import { Secrecy } from "./secrecy.js";
import type { Task } from "./task.js";
import { withheldPaths } from "./workspace.js";

/** Shorter prompts fit any window that the system prompt does. */
const LONG_PROMPT_CHARS = 2000;

export interface Attempt {
  task: Task;
  repeat: number;
}

export interface SuitePlan {
  suite: Suite;
  /** In the order in which they are run. */
  attempts: Attempt[];
  /** Only if some case has a rubric. */
  grader: Session | undefined;
  sessions: Session[];
  withheld: string[];
  plain: boolean;
  secrecy: Secrecy;
}

export interface Choices {
  given: CommonOptions;
  variants: readonly string[] | undefined;
  graderModel: string | undefined;
  caps: Caps | undefined;
  plain: boolean;
}

/** A plain question needs no folder, unless a check, a hook or a worker does. */
export function usesWorkspace({ session, case: each }: Task): boolean {
  const { isPlain, hooks, queue } = session;
  return !isPlain || queue !== undefined || hooks.events.size > 0 || hasFiles(each) || each.checks.some(needsWorkspace);
}

/** An answer to a plain question changed no file, so it can be scored again in a new workspace. */
export function canRemakeWorkspace({ session, case: { workspace, isSweBench } }: Task): boolean {
  return session.isPlain === true && !session.queue && !workspace.setup && !isSweBench;
}

export function chosenVariants({ variants }: Suite, names: readonly string[] | undefined): Variant[] {
  const unknown = names?.find((name) => !variants.some((variant) => variant.name === name));
  if (unknown !== undefined)
    throw new UsageError(
      `The suite has no variant "${unknown}". It has ${variants.map(({ name }) => name).join(", ")}.`,
    );
  return variants.filter(({ name }) => !names?.length || names.includes(name));
}

async function refusing<Result>(where: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw new UsageError(`${where}: ${messageOf(error)}`);
  }
}

/** Who is to blame for options that cannot work. */
function sourceOf({ origin, id, options }: Case, { name }: Variant): string {
  return Object.keys(options).length > 0 ? `${origin}: case ${id}, variant ${name}` : `Variant ${name}`;
}

/** The prompt that an agent gets. */
export function promptOf({ prompt }: Case, variant: Variant): string {
  return variant.prompt?.replaceAll("{prompt}", () => prompt) ?? prompt;
}

/** Repeat, then case, then variant, so that a run stopped early has treated all alike. */
export function interleave<Each extends Pick<Task, "case">>(tasks: readonly Each[]): { task: Each; repeat: number }[] {
  const attempts = tasks.flatMap((task) =>
    Array.from({ length: task.case.repeats }, (_, index) => ({ task, repeat: index + 1 })),
  );
  return attempts.sort((a, b) => a.repeat - b.repeat);
}

type Given = Pick<Choices, "given" | "plain">;

function optionsHashOf(suite: Suite, each: Case, variant: Variant, { given, plain }: Given, { models }: Plan): string {
  const options = influential(attemptOptionsOf(suite, each, binding(given), variant));
  return hashOf([options, models, ...(plain ? ["plain"] : [])]);
}

function taskHashOf(start: string, variant: Variant, optionsHash: string): string {
  return hashOf([start, variant.prompt, optionsHash]);
}

/** Tells whether a stored attempt is still what the suite asks for, without a key. */
export async function unchangedIn(
  suite: Suite,
  variants: readonly Variant[],
  choices: Given,
): Promise<(entry: AttemptEntry) => boolean> {
  const { home } = await planRun("suite", runOptionsOf(suite, choices.given));
  const hasher = new CaseHasher(withheldPaths(suite.secretPaths, home));
  const plans = new Map<string, Plan>();
  const wanted = new Set<string>();
  for (const each of suite.cases) {
    const { start, whole } = await hasher.of(each);
    for (const variant of variants) {
      const key = hashOf([each.options, variant.options]);
      const plan = plans.get(key) ?? (await planRun("run", attemptOptionsOf(suite, each, choices.given, variant)));
      plans.set(key, plan);
      const taskHash = taskHashOf(start, variant, optionsHashOf(suite, each, variant, choices, plan));
      wanted.add(JSON.stringify([each.id, variant.name, taskHash, whole]));
    }
  }
  return ({ id, variant, taskHash, caseHash }) => wanted.has(JSON.stringify([id, variant, taskHash, caseHash]));
}

/** Refuses what `planSuite` would, as far as that is known without a key, a server or a program. */
export async function checkOptions(suite: Suite, variants: readonly Variant[], given: CommonOptions): Promise<void> {
  refuseMisplaced(suite, given);
  policyOf(await planRun("suite", runOptionsOf(suite, given)));
  const distinct = new Map(suite.cases.map((each) => [hashOf(each.options), each]));
  for (const each of distinct.values())
    for (const variant of variants) {
      const options = attemptOptionsOf(suite, each, given, variant);
      await refusing(sourceOf(each, variant), async () => policyOf(await planRun("run", options)));
    }
}

/** Opens a session for each distinct set of options, and so refuses whatever is wrong before anything is spent. */
export async function planSuite(suite: Suite, run: Session, choices: Choices, lifetime: Lifetime): Promise<SuitePlan> {
  const { given, plain } = choices;
  const { home, settings } = run.plan;
  const variants = chosenVariants(suite, choices.variants);
  const withheld = withheldPaths(suite.secretPaths, home);
  const open = (options: CommonOptions): Promise<Session> =>
    openSession("run", { ...withinCaps(options, choices.caps, given), cwd: settings.cwd }, lifetime, "scope");

  const graderModel = choices.graderModel ?? suite.graderModel ?? "sonnet";
  const hasRubric = ({ checks }: Case): boolean => checks.some(({ kind }) => kind === "rubric");
  const grader = suite.cases.some(hasRubric)
    ? await refusing("The grader (--grader-model)", () => open(graderOptionsOf(suite, given, graderModel)))
    : undefined;

  const identities = new Map<object, number>();
  const identityOf = (code: object): unknown => identities.get(code) ?? identities.set(code, identities.size).get(code);
  const opened = new Map<string, { session: Session; optionsHash: string }>();
  async function scopeFor(each: Case, variant: Variant): Promise<{ session: Session; optionsHash: string }> {
    const key = hashOf([each.options, variant.options], identityOf);
    const known = opened.get(key);
    if (known) return known;
    const session = { ...(await open(attemptOptionsOf(suite, each, given, variant))), isPlain: plain };
    checkFits(session, "");
    const made = { session, optionsHash: optionsHashOf(suite, each, variant, choices, session.plan) };
    opened.set(key, made);
    return made;
  }

  const hasher = new CaseHasher(withheld);
  const tasks: Task[] = [];
  for (const each of suite.cases) {
    const where = `${each.origin}: case ${each.id}`;
    const { start, fingerprints, whole: caseHash } = await refusing(where, () => hasher.of(each));
    const checksHash = hashOf([fingerprints, hasRubric(each) && grader?.plan.models.parent]);
    for (const variant of variants) {
      const { session, optionsHash } = await refusing(sourceOf(each, variant), () => scopeFor(each, variant));
      const prompt = promptOf(each, variant);
      if (prompt.length > LONG_PROMPT_CHARS) await refusing(where, async () => checkFits(session, prompt));
      const taskHash = taskHashOf(start, variant, optionsHash);
      tasks.push({ case: each, variant: variant.name, prompt, session, fingerprints, caseHash, taskHash, checksHash });
    }
  }
  const sessions = [...[...opened.values()].map(({ session }) => session), ...(grader ? [grader] : [])];
  const secrecy = await Secrecy.open(suite, tasks, run);
  return { suite, attempts: interleave(tasks), grader, sessions, withheld, plain, secrecy };
}

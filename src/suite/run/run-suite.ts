import { basename, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { NO_QUEUE } from "../../config/queue-url.js";
import { claimName, type NameOption } from "../../orchestrator/named-run.js";
import { createRun } from "../../orchestrator/new-run.js";
import { checkFormats } from "../../orchestrator/resume.js";
import { checkBudgets, openBudgets } from "../../orchestrator/setup/budgets.js";
import type { Lifetime } from "../../orchestrator/setup/lifetime.js";
import { overSaved } from "../../orchestrator/setup/run-options.js";
import { openSession, type Session, sessionRecord } from "../../orchestrator/setup/session.js";
import { lockRun } from "../../runs/run-lock.js";
import { findRun } from "../../runs/stored-runs.js";
import { asRefusal, FORMAT } from "../../transcript/jsonl.js";
import { missingRecords, RunJournal } from "../../transcript/run-journal.js";
import type { RunState } from "../../transcript/run-state.js";
import { loadSuite } from "../lazy.js";
import { isPlain } from "../plain.js";
import { replaySuite } from "../result.js";
import { writeAgenda } from "./agenda.js";
import { planSuite, type SuitePlan } from "./attempts.js";
import { withinCaps } from "./caps.js";
import { commonOf, refuseMisplaced, refuseUnchosenModel, runOptionsOf, savable, type SuiteOptions } from "./options.js";
import { SuiteDriver } from "./runner.js";
import { type PreparedSuite, type SuiteJob, startSuiteJob } from "./suite-job.js";
import { withUsersQueue } from "./users-queue.js";
import { Workspaces } from "./workspace.js";

interface Opened {
  session: Session;
  plan: SuitePlan;
  /** What a resume starts from. */
  saved: Partial<SuiteOptions>;
}

/** Does all that may refuse a suite. */
async function open(options: SuiteOptions, lifetime: Lifetime, stored?: RunState): Promise<Opened> {
  const { suite: source, filter, limit, sample, seed, repos, repeats, graderModel, variants, keepWorkspaces } = options;
  const given = commonOf(options);
  const selection = {
    filter,
    limit,
    sample,
    seed,
    repeats,
    repos: repos && resolve(repos),
    cases: options.cases && resolve(options.cases),
  };
  const suite = await loadSuite(source, { ...selection, tools: given.tools });
  for (const warning of suite.warnings) lifetime.warn(warning);
  refuseMisplaced(suite, given);
  if (!stored) refuseUnchosenModel(suite, given);
  const session = await openSession(
    "suite",
    withinCaps(await withUsersQueue(runOptionsOf(suite, given), given), options.caps, given),
    lifetime,
    stored,
  );
  const plain = isPlain(suite, given, options.plain, stored);
  const plan = await planSuite(suite, session, { given, variants, graderModel, plain, caps: options.caps }, lifetime);
  if (session.plan.settings.batch) {
    const { checkBatches } = await import("../../orchestrator/batches/client.js");
    const byModel = new Map(plan.attempts.map(({ task }) => [task.session.plan.models.parent, task.session.models]));
    for (const [model, models] of byModel) await checkBatches(models, model, lifetime.signal);
  }
  if (plan.secrecy.exposure)
    lifetime.warn(`Answers are not hidden from the programs that attempts run: ${plan.secrecy.exposure}`);
  // A variant that no cap in dollars can hold is refused at the start. Later, that cap must be free to rise.
  if (!stored) for (const each of plan.sessions) checkBudgets([each]);
  openBudgets(plan.sessions, lifetime.warn);
  if (session.queue)
    await (await import("./travel.js")).checkTravel(plan, session.plan.settings.queueSend, session.env);
  const wasRemote = (stored?.session.options.queue ?? NO_QUEUE) !== NO_QUEUE;
  if (wasRemote && !session.queue && suite.cases.some(({ workspace }) => workspace.setup))
    throw new UsageError("This suite's workspaces were set up on workers, so it can only go on with a --queue.");
  // A resume may be started from another folder.
  const places = { cwd: session.plan.settings.cwd, addDir: given.addDir?.map((dir) => resolve(dir)) };
  const saved = {
    ...savable({ ...given, ...places }),
    ...selection,
    graderModel,
    variants,
    keepWorkspaces,
    plain: options.plain,
  };
  return { session, plan, saved };
}

function schedule(journal: RunJournal, { session, plan, saved }: Opened): Pick<PreparedSuite, "assigned" | "driver"> {
  const workspaces = new Workspaces(session.plan.home, journal.state.header.id, plan.withheld);
  try {
    const agenda = writeAgenda(journal, plan, saved, workspaces);
    const driver = new SuiteDriver(plan, agenda, workspaces, saved.keepWorkspaces ?? false);
    return { assigned: agenda.assigned, driver };
  } catch (error) {
    throw asRefusal(error);
  }
}

async function reopen(reference: string, options: Partial<SuiteOptions>, lifetime: Lifetime): Promise<PreparedSuite> {
  const dir = findRun(reference, options);
  const lock = await lockRun(dir);
  lifetime.onEnd(() => lock.release());
  const state = replaySuite(dir, lifetime.warn);
  await checkFormats(state, dir);
  const { file, given } = state.suite.record ?? {};
  const suite = options.suite ?? file;
  if (suite === undefined)
    throw new UsageError(
      `Run ${state.header.id} has no suite file. Resume it from the library, as in: resumeSuite(run, { suite }).`,
    );
  const opened = await open({ ...overSaved(given, options), suite }, lifetime, state);
  const { session } = opened;
  const journal = new RunJournal(dir, state);
  lifetime.onEnd(() => journal.close());
  const context = await session.hooks.greet(journal, "resume", undefined, lifetime);
  try {
    journal.append({ type: "resume", format: FORMAT, ...sessionRecord(session) });
    for (const draft of missingRecords(state, dir, () => undefined)) journal.append(draft);
  } catch (error) {
    throw asRefusal(error);
  }
  return { session, journal, lock, context, resumed: true, ...schedule(journal, opened) };
}

/** Runs every case under every variant, each attempt as an agent in a workspace of its own, and scores them. */
export function runSuite(options: SuiteOptions & NameOption): SuiteJob {
  const { name, ...given } = { ...options };
  return startSuiteJob(given.signal, async (lifetime) => {
    const { suite, cases } = given;
    if (!suite) throw new UsageError('The options need a suite, as in: runSuite({ suite: "suite.yaml" }).');
    // A resume itself finds out which of its cases have changed.
    const job = { "the suite": [typeof suite === "string" ? resolve(suite) : suite.name, cases && resolve(cases)] };
    const claim = await claimName({ name, kind: "suite", options: commonOf(given), job }, lifetime);
    if ("dir" in claim) return reopen(basename(claim.dir), given, lifetime);
    const opened = await open(given, lifetime);
    const origin = { prompt: opened.plan.suite.name, forkedFrom: [], ...claim };
    const created = await createRun(opened.session, origin, lifetime);
    return { ...created, ...schedule(created.journal, opened) };
  });
}

/** Reads the suite again, and runs only the attempts that are missing, errored or changed. */
export function resumeSuite(reference = "last", options: Partial<SuiteOptions> = {}): SuiteJob {
  return startSuiteJob(options.signal, (lifetime) => reopen(reference, options, lifetime));
}

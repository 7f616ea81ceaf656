import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { pick } from "../../base/records.js";
import { openSuite, resumeSuite, runSuite, type SuiteEvent, type SuiteJob, type SuiteOptions } from "../../index.js";
import { outputFormatOf } from "../command.js";
import { tuneForPlainQuestions } from "../engine.js";
import { refuseUsersFiles } from "../output-files.js";
import { Board } from "../progress/board.js";
import { Notices } from "../progress/notices.js";
import { quietDisplay } from "../progress/plain.js";
import { Screen } from "../progress/screen.js";
import { optionsOf } from "../run-options.js";
import { stderr } from "../terminal/output.js";
import { watch } from "../watch.js";
import { usersCaps } from "./caps.js";
import { printAttempts } from "./dry-run.js";
import { checkPredictedVariant, refuseOverwriting, type ResultFile, resultFiles, refuseFixtures } from "./files.js";
import { type Preview, previewOf, previewOfStored } from "./preview.js";
import { SuiteProgress } from "./progress.js";
import { deliver, type ResultFlags, type SuiteFormat } from "./results.js";

type Options = Omit<SuiteOptions, "suite">;

const OWN_FLAGS = "filter limit sample seed repeats repos graderModel keepWorkspaces cases plain".split(" ");

interface SuiteFlags extends ResultFlags, Options {
  variant?: string[];
  dryRun?: boolean;
  name?: string;
}

interface SuiteSource {
  preview(options: Options): Promise<Preview>;
  start(options: Options): SuiteJob;
  /** The stored run that is taken up. */
  run?: string;
}

async function suiteOptionsOf(flags: SuiteFlags, command: Command): Promise<Options> {
  const options = await optionsOf(command, { flagsOnly: true });
  const caps = await usersCaps(command, options.cwd);
  if (options.onAsk === "prompt" && !(process.stdin.isTTY && process.stderr.isTTY))
    throw new UsageError("--on-ask prompt needs a terminal. Use --on-ask pause to answer later, or leave it out.");
  return { ...options, ...pick(flags, (name) => OWN_FLAGS.includes(name)), variants: flags.variant, caps };
}

/** The suite is read an extra time only if files are to be written. */
async function checkAgainstSuite(files: readonly ResultFile[], read: () => Promise<Preview>): Promise<void> {
  if (files.length === 0) return;
  const preview = await read();
  refuseOverwriting(files, preview);
  refuseFixtures(files, preview);
  if (!files.some(({ kind }) => kind === "predictions")) return;
  if (!preview.suite.cases.some(({ isSweBench }) => isSweBench))
    throw new UsageError("--predictions is for SWE-bench instances, and the suite has none.");
  checkPredictedVariant(preview.variants.map(({ name }) => name));
}

async function launchSuite(source: SuiteSource, flags: SuiteFlags, command: Command): Promise<void> {
  const format = outputFormatOf<SuiteFormat>(command);
  const options = await suiteOptionsOf(flags, command);
  const files = resultFiles(flags);
  await checkAgainstSuite(files, () => source.preview(options));
  await refuseUsersFiles(files);
  if (flags.dryRun) {
    const earlier = source.run === undefined ? undefined : await openSuite(source.run, options);
    return printAttempts(await source.preview(options), format, earlier?.cases);
  }

  const board = new Board();
  const notices = new Notices(board);
  const progress = new SuiteProgress(board);
  const streams = format === "stream-json";
  // Nobody is asked unless they wish it: a person's answers would be part of the score.
  const asks = options.onAsk === "prompt";
  const live = stderr.isTerminal && !streams ? await import("../progress/live.js") : undefined;
  const screen = new Screen(
    live?.redrawingDisplay(({ columns }, now) => progress.frame(columns, now)) ?? quietDisplay(),
  );

  function onEvent(event: SuiteEvent): void {
    const now = performance.now();
    if (event.type === "suite_start") {
      if (event.plain) tuneForPlainQuestions();
      for (const line of progress.begin(event)) screen.say(line);
    } else if (event.type === "attempt_end") {
      const line = progress.end(event, now);
      if (!live && !streams) screen.say(line);
    } else if (event.type !== "suite_result") {
      board.apply(event, now);
      // The usual opening names one model and one set of permissions, and each variant has its own.
      if (event.type === "run_start" && event.queue) screen.say(`Attempts run on the workers of ${event.queue}.`);
      const lines = event.type === "run_start" ? [] : notices.about(event, now);
      if (!(asks && event.type === "question")) for (const line of lines) screen.say(line);
    }
  }
  const watching = { screen, board, notices, asks, streams };
  const { result, interruption } = await watch((own) => source.start({ ...options, ...own }), onEvent, watching);
  stderr.line();
  await deliver(result, { format, files, minPassRate: flags.minPassRate, justRan: interruption });
}

export function runAction(suite: string, flags: SuiteFlags, command: Command): Promise<void> {
  const source: SuiteSource = {
    preview: (options) => previewOf({ ...options, suite }),
    start: (options) => runSuite({ ...options, suite, name: flags.name }),
  };
  return launchSuite(source, flags, command);
}

export function resumeAction(given: string | undefined, flags: SuiteFlags, command: Command): Promise<void> {
  const run = given ?? "last";
  const source: SuiteSource = {
    run,
    preview: (options) => previewOfStored(run, options),
    start: (options) => resumeSuite(run, options),
  };
  return launchSuite(source, flags, command);
}

import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { type CommonOptions, type Job, openRun, UntrustedError } from "../index.js";
import { type EffectiveSettings, effectiveSettings } from "../orchestrator/setup/inspect.js";
import { outputFormatOf } from "./command.js";
import { drive } from "./drive.js";
import { nextSteps } from "./ending/next-steps.js";
import { EXIT } from "./exit-codes.js";
import { reportFiles, writeReports } from "./reports.js";
import { stderr } from "./terminal/output.js";

interface Launch {
  options: CommonOptions;
  /** The stored run that is taken up. */
  run?: string;
  /** Throws if what the job itself needs lacks trust. */
  check?: Check;
  isFork?: boolean;
  isFollowUp?: boolean;
}

type Check = (options: CommonOptions) => Promise<unknown>;
type Settled = { options: CommonOptions; settings: EffectiveSettings };

export function hasTerminal(): boolean {
  return process.stderr.isTTY && process.stdin.isTTY;
}

/** The options to go on with, and what they come to. Nothing if the user would rather quit than decide on trust. */
export async function settle(
  options: CommonOptions,
  run: string | undefined,
  check?: Check,
): Promise<Settled | undefined> {
  try {
    await check?.(options);
    return { options, settings: await effectiveSettings(options, run) };
  } catch (error) {
    if (!(error instanceof UntrustedError && hasTerminal())) throw error;
    const { askForTrust } = await import("./setup/trust.js");
    const cwd = options.cwd ?? (run === undefined ? undefined : (await openRun(run)).cwd);
    const choice = await askForTrust(error, cwd);
    if (choice === "quit") {
      process.exitCode = EXIT.usage;
      return undefined;
    }
    const chosen = choice === "trust" ? options : { ...options, ignoreProject: true };
    return settle(chosen, run, check);
  }
}

/** Settles trust and who answers questions, drives the job of a command, and ends by saying how to go on. */
export async function launch(
  command: Command,
  { options: given, run, check, isFork, isFollowUp }: Launch,
  startJob: (options: CommonOptions) => Job,
): Promise<void> {
  const format = outputFormatOf(command);
  const reports = await reportFiles(command);
  const settled = await settle(given, run, check);
  if (!settled) return;
  const { options } = settled;
  const onAsk = settled.settings.onAsk ?? (hasTerminal() ? "prompt" : "deny");
  if (onAsk === "prompt" && !hasTerminal()) {
    throw new UsageError(
      "--on-ask prompt needs a terminal on standard input and standard error. Use --on-ask pause to answer later, or --on-ask deny.",
    );
  }
  const settings = { ...settled.settings, onAsk };
  // No event tells what the parent spent before, and only the live tree shows it.
  const earlier = run !== undefined && !isFork && stderr.isTerminal ? await openRun(run, options) : undefined;
  const { result, projectedUsd } = await drive(format, (own) => startJob({ ...options, ...own }), {
    settings,
    parent: earlier?.result.agents[0],
  });
  await writeReports(reports, result);
  await stderr.lines(nextSteps(result, { settings, projectedUsd, isFollowUp }));
}

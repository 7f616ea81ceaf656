import type { Command } from "commander";
import { DRAIN_SECONDS, WORKER_SETTINGS } from "../serve/worker-settings.js";
import { addCommand, lazily } from "./command.js";
import { parseNumber } from "./numbers.js";
import { addSettings, helpOf } from "./settings.js";

/** Where an option means something else to a worker than to a run. */
const OWN_HELP: Partial<Record<(typeof WORKER_SETTINGS)[number], string>> = {
  queue: "the queue to serve: redis://, rediss:// or postgres://",
  setup: "installs a project's dependencies, in place of a run's --setup, and never in the sandbox",
  concurrency: "children running at once on this worker (default: 16)",
  permissionMode: "bypassPermissions allows jobs everything; plan lets them change nothing",
  allow: "let jobs make calls that match, as in 'Bash(npm test *)' (repeatable)",
  sandbox: "run jobs' shell commands, with no network, writing only in their folder",
  addDir: "a folder on this machine that jobs may use (repeatable)",
  maxBudgetUsd: "dollars for all jobs together; reaching it drains the worker (default: none)",
  maxTurns: "most model replies for each child (default: the run's)",
  maxOutputTokens: "most for one reply (default: the run's)",
  contextWindow: "most that a child may hold (default: the run's)",
};

export function addWorkerCommands(program: Command): void {
  const worker = addCommand(program, "worker", {
    summary: "Serve children for runs on other machines",
    details:
      "It spends its own API key for whoever can write to the queue. Its options are a ceiling that no job can raise, and it runs no shell command unless one of them allows that. SIGTERM or Ctrl-C drains it.",
    examples: [
      "brood worker --queue redis://queue.internal:6379",
      "brood worker --queue redis://queue.internal:6379 --sandbox --setup 'npm ci'",
    ],
  })
    .option("--name <name>", "what lists and messages call it (default: the machine's name)")
    .option(
      "--drain-timeout <seconds>",
      `how long a drain lets children work on before it hands them back (default: ${DRAIN_SECONDS})`,
      (text) => parseNumber(text, "--drain-timeout", "seconds"),
    );
  const describe: typeof helpOf = (setting) => OWN_HELP[setting.name as keyof typeof OWN_HELP] ?? helpOf(setting);
  addSettings(worker, WORKER_SETTINGS, describe).action(lazily(async () => (await import("./worker.js")).workerAction));

  const workers = addCommand(program, "workers", {
    summary: "List the workers of a queue, and their load",
    details: "Needs no key.",
    examples: ["brood workers --queue redis://queue.internal:6379"],
  });
  addSettings(workers, ["queue"], () => "the queue whose workers to list: redis://, rediss:// or postgres://").action(
    lazily(async () => (await import("./worker.js")).workersAction),
  );
}

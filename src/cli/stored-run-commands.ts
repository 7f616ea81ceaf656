import type { Command } from "commander";
import { addCommand, lazily } from "./command.js";

const WHICH_QUESTION =
  "[id] is a question's, as `brood show` lists them, several between commas, or `all`; with one question waiting it can be left out. The run may be live or paused.";

export function addHistoryCommands(program: Command): void {
  addCommand(program, "diff <run> [agent...]", {
    summary: "Show what a run, or some of its agents, changed",
    details:
      "For children that are named, work that was not merged is shown too. Piped, it is a patch that `git apply` takes.",
    examples: ["brood diff last", "brood diff last --stat", "brood diff last src/app.js > app.patch"],
  })
    .option("--stat", "show how many lines each file gains and loses")
    .option("--name-only", "show only the names of the files")
    .action(lazily(async () => (await import("./history.js")).diffAction));

  addCommand(program, "undo <run> [agent...]", {
    summary: "Take back what a run, or some of its agents, changed",
    details: "Whatever has changed since stays. If that conflicts, nothing is undone.",
    examples: ["brood undo last", "brood undo last 3 7"],
  }).action(lazily(async () => (await import("./history.js")).undoAction));
}

export function addAnsweringCommands(program: Command): void {
  const answerAction = lazily(async () => (await import("./questions/answer-command.js")).answerAction);
  addCommand(program, "approve <run> [id]", {
    summary: "Allow a call that waits for approval",
    details: WHICH_QUESTION,
    examples: ["brood approve last q12", "brood approve last all --always"],
  })
    .option("--always", "also allow calls like it, for every agent of the run")
    .action(answerAction);

  addCommand(program, "deny <run> [id]", {
    summary: "Refuse a call that waits for approval",
    details: WHICH_QUESTION,
    examples: ["brood deny last q12", "brood deny last all"],
  }).action(answerAction);
}

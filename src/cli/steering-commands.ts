import type { Command } from "commander";
import { LIMIT_NAMES } from "../runs/limits.js";
import { addCommand, lazily } from "./command.js";
import { addSettings } from "./settings.js";

const SEND_EXAMPLE = 'brood send last 3 "Leave the generated files alone"';

export function addSteeringCommands(program: Command): void {
  addCommand(program, "send <run> <agent> <text>", {
    summary: "Give an agent of a live run a message",
    details:
      "It reads it before its next turn; a child that has ended goes back to work. A text of - is standard input.",
    examples: [SEND_EXAMPLE, "brood send last root - < notes.md"],
    onExtraWords: `Put the whole message in quotes, as in: ${SEND_EXAMPLE}`,
  }).action(lazily(async () => (await import("./steer.js")).sendAction));

  addCommand(program, "stop <run> [agent]", {
    summary: "Stop a live run, or one child",
    details:
      "A child is cancelled with its own children, and its parent is told. A run that was stopped can be resumed.",
    examples: ["brood stop last 3", "brood stop last"],
  }).action(lazily(async () => (await import("./steer.js")).stopAction));

  const limitsCommand = addCommand(program, "limits <run>", {
    summary: "Show or change the limits of a live run",
    details:
      "A change takes effect at once, loses no work, and is saved with the run. The value `none` lifts a limit. Variables are not read.",
    examples: [
      "brood limits last",
      "brood limits last --concurrency 32 --max-budget-usd 50",
      "brood limits last --max-rpm none",
    ],
  });
  addSettings(limitsCommand, LIMIT_NAMES, ({ help }) => help).action(
    lazily(async () => (await import("./steer.js")).limitsAction),
  );
}

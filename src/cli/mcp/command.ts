import type { Command } from "commander";
import { addCommand, lazily } from "../command.js";
import { addSettings, helpOf } from "../settings.js";

const ON_ASK = "when a call needs approval: prompt, deny or pause (default: prompt if the client can ask, else pause)";

export function addMcpCommand(program: Command): void {
  const command = addCommand(program, "mcp", {
    summary: "Let another agent or an editor start jobs",
    details:
      "It serves MCP on standard input and output, for the working folder. Its options are those of each run, and a caller can only tighten them. The budget is for all its runs together.",
    examples: [
      "brood mcp --permission-mode acceptEdits --max-budget-usd 5",
      "claude mcp add brood -- brood mcp",
      "codex mcp add brood -- brood mcp",
    ],
  });
  addSettings(command, undefined, (setting) => (setting.name === "onAsk" ? ON_ASK : helpOf(setting))).action(
    lazily(async () => (await import("./serve.js")).mcpAction),
  );
}

import type { Command } from "commander";
import { oneLine } from "../../base/text.js";
import { type Inspection, inspect } from "../../orchestrator/setup/inspect.js";
import { outputFormatOf } from "../command.js";
import { optionsOf } from "../run-options.js";
import { printData, stderr, warningLine } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { shortened, sourceSpan } from "./sources.js";

type AgentType = Inspection["agents"][number];

function toolsOf({ tools, disallowed_tools, read_only }: AgentType): string {
  const all = disallowed_tools.length > 0 ? `all but ${disallowed_tools.join(", ")}` : "all";
  return (tools ? tools.join(", ") || "none" : all) + (read_only ? ", for reading only" : "");
}

function agentLines(agent: AgentType): Line[] {
  return [
    "",
    [{ text: agent.name, tone: "bold" }, "  ", sourceSpan(agent)],
    `  ${oneLine(agent.description, 200)}`,
    [{ text: "  Model  ", tone: "dim" }, agent.model === "inherit" ? "its parent's" : agent.model],
    [{ text: "  Tools  ", tone: "dim" }, toolsOf(agent)],
    ...(agent.left_out.length > 0 ? [[{ text: "  Lacks  ", tone: "dim" } as const, agent.left_out.join(", ")]] : []),
  ];
}

export async function agentsAction(_flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const { agents, warnings } = await inspect(await optionsOf(command));
  const problems = warnings.filter((warning) => warning.includes("/agents"));
  await printData(format, { agents, warnings: problems }, () => agents.flatMap(agentLines).slice(1), agents);
  await stderr.lines(problems.map((problem) => warningLine(shortened(problem))));
}

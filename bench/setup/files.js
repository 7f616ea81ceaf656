import { fileURLToPath } from "node:url";
import { range } from "../content.js";

const TRADES = "python rust react kotlin terraform postgres graphql security billing search".split(" ");
const ROLES =
  "reviewer tester debugger architect optimiser migrator documenter auditor planner tutor profiler releaser triager modeller translator".split(
    " ",
  );

function about(index) {
  const [trade, role] = [TRADES[index % TRADES.length], ROLES[Math.floor(index / TRADES.length)]];
  const description = `An expert ${role} for ${trade} work, who knows its usual tools, habits and mistakes. Use it early, whenever a task touches ${trade} and needs a ${role}.`;
  return { name: `${trade}-${role}`, head: `---\nname: ${trade}-${role}\ndescription: ${description}\n---\n` };
}

/** The files of a project with 150 agents, 50 skills and 140 MCP tools, by path. */
export function largeSetup() {
  const server = { command: process.execPath, args: [fileURLToPath(new URL("mcp-server.js", import.meta.url)), "140"] };
  return Object.fromEntries([
    ...range(150)
      .map(about)
      .map(({ name, head }) => [`.claude/agents/${name}.md`, `${head}You are a ${name}.`]),
    ...range(50)
      .map(about)
      .map(({ name, head }) => [`.claude/skills/${name}-guide/SKILL.md`, `${head}Steps of a ${name}.`]),
    [".mcp.json", JSON.stringify({ mcpServers: { tracker: server } })],
  ]);
}

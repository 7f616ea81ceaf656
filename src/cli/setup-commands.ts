import type { Command } from "commander";
import { addCommand, lazily } from "./command.js";
import { addSettings } from "./settings.js";

export function addSetupCommands(program: Command): void {
  const agents = addCommand(program, "agents", {
    summary: "List the agent types that a parent can start",
    details: "Each comes with its source, model and tools, and broken files are named. Needs no key.",
    examples: ["brood agents", "brood agents --json"],
  });
  addSettings(agents, ["childModel", "trust", "ignoreProject", "cwd"]).action(
    lazily(async () => (await import("./setup/agents.js")).agentsAction),
  );

  const workflows = addCommand(program, "workflows", {
    summary: "List the saved and bundled workflows",
    details: "Each comes with its source, and broken ones are named. Needs no key.",
    examples: ["brood workflows", "brood workflows --json"],
  });
  addSettings(workflows, ["trust", "ignoreProject", "cwd"]).action(
    lazily(async () => (await import("./workflow.js")).workflowsAction),
  );

  const config = addCommand(program, "config", {
    summary: "Show each setting, and where it comes from",
    details:
      "Rules, hooks, MCP servers and skills follow, and the fields that brood does not support. Needs no key, and runs nothing.",
    examples: ["brood config", "brood config --model sonnet --json"],
  });
  addSettings(config).action(lazily(async () => (await import("./setup/config.js")).configAction));

  const trust = addCommand(program, "trust", {
    summary: "Trust this folder's settings, agents and skills",
    details: "It lists what it trusts, and a change to that needs trust again. To look first, use `brood config`.",
    examples: ["brood trust", "brood trust --cwd ../other"],
  });
  addSettings(trust, ["cwd"]).action(lazily(async () => (await import("./setup/trust.js")).trustAction));

  const login = addCommand(program, "login <server>", {
    summary: "Log in to an MCP server that uses OAuth",
    details: "It gives an address to open in a browser, and stores the tokens for later runs.",
    examples: ["brood login tracker"],
  });
  addSettings(login, ["trust", "cwd"]).action(lazily(async () => (await import("./setup/login.js")).loginAction));

  const logout = addCommand(program, "logout <server>", {
    summary: "Delete the stored login of an MCP server",
    details: "The server itself is not told.",
    examples: ["brood logout tracker"],
  });
  addSettings(logout, ["trust", "cwd"]).action(lazily(async () => (await import("./setup/login.js")).logoutAction));

  const doctor = addCommand(program, "doctor", {
    summary: "Check settings, key, models, quota, tools, git and sandbox",
    details:
      "It has each model call a tool, for about a cent in all, and exits 1 if something fails that runs with these options need.",
    examples: ["brood doctor", "brood doctor --model ollama/qwen3 --sandbox"],
  });
  addSettings(doctor).action(lazily(async () => (await import("./setup/doctor.js")).doctorAction));
}

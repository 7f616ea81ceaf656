import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Command } from "commander";
import { oneLine } from "../../base/text.js";
import { packageVersion } from "../../base/version.js";
import { effectiveSettings, UntrustedError } from "../../index.js";
import { Interruption } from "../interruption.js";
import { optionsOf } from "../run-options.js";
import { printWarning, stderr } from "../terminal/output.js";
import { Ceiling } from "./ceiling.js";
import { addJobTools } from "./job-tools.js";
import { Jobs } from "./jobs.js";
import { addRunTools } from "./run-tools.js";
import { toolAdder } from "./tool.js";

const INSTRUCTIONS =
  "brood hands a large job to many agents, under a budget, and keeps their work out of your context. " +
  "Use map for one task on many files or items, workflow for a job of several stages, and run for a job that must first be split. " +
  "Its agents cannot see your conversation. A long job gives its id at once: wait for it with status.";

/** It closes when the client does, and when it can read no further. */
class Transport extends StdioServerTransport {
  readonly closing = new AbortController();

  override close(): Promise<void> {
    this.closing.abort();
    return super.close();
  }
}

export async function mcpAction(_flags: unknown, command: Command): Promise<void> {
  const options = await optionsOf(command);
  // A client hides why its server ended. Trust can be given meanwhile, so each call says that it is lacking.
  await effectiveSettings(options).catch((error: unknown) => {
    if (!(error instanceof UntrustedError)) throw error;
  });
  const transport = new Transport();
  const interruption = new Interruption();
  const ceiling = new Ceiling(options);
  const jobs = new Jobs(transport.closing.signal);
  const connection = serveStdio(
    () => {
      const server = new McpServer({ name: "brood", version: packageVersion() }, { instructions: INSTRUCTIONS });
      const add = toolAdder(server, jobs);
      addJobTools(add, ceiling, jobs);
      addRunTools(add, ceiling, jobs);
      return server;
    },
    { transport, onerror: ({ message }) => printWarning(oneLine(message, 300)) },
  );
  interruption.signal.addEventListener("abort", () => {
    process.exitCode = interruption.exitCode;
    void connection.close();
  });
  if (process.stdin.isTTY) stderr.line("This waits for an MCP client. `brood mcp --help` says how to add it to one.");
}

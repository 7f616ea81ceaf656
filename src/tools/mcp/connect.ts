import * as z from "zod";
import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { McpServerConfig } from "../../config/user-files.js";
import type { HostedTool } from "../tool.js";
import { acceptableSchema } from "./input-schema.js";
import { timeoutsFrom } from "./limits.js";
import { withApiNames } from "./names.js";
import { loginPath } from "./oauth/stored-login.js";
import { Tokens } from "./oauth/tokens.js";
import { McpServer } from "./server.js";

const MAX_DESCRIPTION_LENGTH = 2048;

const listedToolSchema = z.object({
  name: z.string().min(1),
  description: z.string().catch(""),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
  execution: z.object({ taskSupport: z.string() }).catch({ taskSupport: "forbidden" }),
});

export interface McpOptions {
  cwd: string;
  /** Where logins are stored. */
  home: string;
  /** The environment of servers that are subprocesses. It must hold no model key. */
  env: Record<string, string>;
  /** Aborting it while servers connect closes them all, and yields no tools. Later it has no effect. */
  signal: AbortSignal;
  warn(message: string): void;
}

export interface McpConnections {
  tools: HostedTool[];
  /** Resolves once every server that was started is gone. */
  close(): Promise<void>;
}

interface OfferedTool extends Pick<HostedTool, "readOnly" | "call"> {
  server: string;
  tool: string;
  description: string;
  schema: Record<string, unknown>;
}

/** Connects to all servers at once. Never rejects: one that fails is named in a warning. */
export async function connectMcp(
  configs: Record<string, McpServerConfig>,
  options: McpOptions,
): Promise<McpConnections> {
  const { cwd, env, signal } = options;
  const { connectMs, callMs } = timeoutsFrom(env);
  const serverOptions = { cwd, env, connectMs, warn: (message: string): void => options.warn(message) };
  const servers = Object.entries(configs).map(
    ([name, config]) =>
      new McpServer(name, config, { ...serverOptions, tokens: tokensFor(name, config, options.home) }),
  );
  const close = async (): Promise<void> => {
    await Promise.all(servers.map((server) => server.close()));
  };

  const abandon = (): void => void close();
  if (signal.aborted) abandon();
  signal.addEventListener("abort", abandon);
  const offered = await Promise.all(servers.map(async (server) => usableTools(server, await server.start())));
  signal.removeEventListener("abort", abandon);

  const tools = withApiNames(signal.aborted ? [] : offered.flat()).map(
    ({ name, description, schema, readOnly, call }): HostedTool => ({
      definition: { name, description, input_schema: schema },
      readOnly,
      asks: true,
      timeoutMs: callMs,
      call,
    }),
  );
  return { tools, close };
}

/** None for a server that is given its credentials in a header. */
function tokensFor(name: string, config: McpServerConfig, home: string): Tokens | undefined {
  if (config.type === "stdio" || !URL.canParse(config.url)) return undefined;
  const hasOwn = Object.entries(config.headers).some(([header, value]) => /^authorization$/i.test(header) && value);
  return hasOwn ? undefined : new Tokens(loginPath(home, config.url), name);
}

function usableTools(server: McpServer, listed: readonly unknown[]): OfferedTool[] {
  const tools = new Map<string, OfferedTool>();
  for (const candidate of listed) {
    const { data } = listedToolSchema.safeParse(candidate);
    if (!data) server.warn("lists a tool with no name, which is left out.");
    // Such a tool can be called only through the protocol's tasks.
    if (!data || data.execution.taskSupport === "required" || tools.has(data.name)) continue;
    try {
      tools.set(data.name, offeredTool(server, data));
    } catch (error) {
      server.warn(`has a tool, ${oneLine(data.name, 128)}, that is left out: ${messageOf(error)}.`);
    }
  }
  return [...tools.values()];
}

function offeredTool(server: McpServer, listed: z.infer<typeof listedToolSchema>): OfferedTool {
  const full = listed.description.trim() || `The tool ${listed.name} of the MCP server ${server.name}.`;
  const description = full.length > MAX_DESCRIPTION_LENGTH ? `${full.slice(0, MAX_DESCRIPTION_LENGTH - 1)}…` : full;
  return {
    server: server.name,
    tool: listed.name,
    description: description.toWellFormed(),
    schema: acceptableSchema(listed.inputSchema),
    readOnly: listed.annotations.readOnlyHint,
    async call(input, { signal }) {
      const { data } = z.record(z.string(), z.unknown()).safeParse(input);
      return data ? server.call(listed.name, data, signal) : { text: "The input must be an object.", isError: true };
    },
  };
}

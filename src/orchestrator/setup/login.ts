import { messageWithCause, UsageError } from "../../base/errors.js";
import type { RemoteServerConfig } from "../../config/mcp-servers.js";
import { findNamed } from "../../config/names.js";
import { loginPath, readLogin, removeLogin, saveLogin } from "../../tools/mcp/oauth/stored-login.js";
import { planRun } from "./plan.js";
import type { CommonOptions } from "./run-options.js";

const LOGIN_MINUTES = 10;

export interface LoginOptions extends CommonOptions {
  /** Gets the address at which the user is to log in. */
  onUrl(this: void, url: string): void | Promise<void>;
  /** For an `oauth.clientId` that has one. The default is `MCP_CLIENT_SECRET`. */
  clientSecret?: string;
}

async function serverNamed(
  wanted: string,
  options: CommonOptions,
): Promise<{ name: string; server: RemoteServerConfig; path: string }> {
  const { mcpServers, home } = await planRun("run", options);
  const remote = Object.entries(mcpServers).flatMap(([name, server]) =>
    server.type === "stdio" ? [] : { name, server },
  );
  const found = findNamed(remote, wanted);
  if (found) return { ...found, path: loginPath(home, found.server.url) };
  const names = remote.map(({ name }) => name).join(", ");
  throw new UsageError(
    `No MCP server with an address is named ${wanted}. ${names ? `There are: ${names}.` : "None is set up."}`,
  );
}

/** Logs in to an MCP server that uses OAuth, and stores the tokens for later runs. */
export async function login(
  name: string,
  { onUrl, clientSecret = process.env.MCP_CLIENT_SECRET, ...options }: LoginOptions,
): Promise<{ server: string }> {
  const found = await serverNamed(name, options);
  const { logIn } = await import("../../tools/mcp/oauth/log-in.js");
  const overdue = AbortSignal.timeout(LOGIN_MINUTES * 60_000);
  const signal = options.signal ? AbortSignal.any([options.signal, overdue]) : overdue;
  try {
    await saveLogin(found.path, await logIn(found.server, { onUrl, clientSecret, signal }));
  } catch (error) {
    const why = overdue.aborted ? `nobody logged in within ${LOGIN_MINUTES} minutes` : messageWithCause(error);
    const advice = /registration/i.test(why)
      ? ' Register a client with it, and give the server "oauth": { "clientId": "…" }.'
      : "";
    throw new UsageError(`Could not log in to ${found.name}: ${why.replace(/\.$/, "")}.${advice}`);
  }
  return { server: found.name };
}

/** Deletes the stored tokens of an MCP server. */
export async function logout(
  name: string,
  options: CommonOptions = {},
): Promise<{ server: string; was_logged_in: boolean }> {
  const found = await serverNamed(name, options);
  const wasLoggedIn = readLogin(found.path) !== undefined;
  removeLogin(found.path);
  return { server: found.name, was_logged_in: wasLoggedIn };
}

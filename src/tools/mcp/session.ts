import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from "@modelcontextprotocol/client";
import * as z from "zod";
import { messageWithCause } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { McpServerConfig } from "../../config/user-files.js";
import { httpTransport } from "./http-transport.js";
import { MAX_MS } from "./limits.js";
import type { Tokens } from "./oauth/tokens.js";
import { redact } from "./redact.js";
import { type CallResult, callResultSchema } from "./result.js";
import { StdioTransport } from "./stdio-transport.js";

const MAX_PAGES = 100;
const MAX_TOOLS = 1000;
const SHOWN_LENGTH = 500;
const REFUSAL_LENGTH = 4000;

// Looser than the client's own schema, under which one odd tool would cost the whole list.
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export interface SessionOptions {
  cwd: string;
  env: Record<string, string>;
  tokens?: Tokens | undefined;
  /** Gets the rest of a sentence that starts with the server's name. */
  warn(problem: string): void;
}

/** One connection to a server, from the handshake to its end. */
export class Session {
  /** Called when the connection ends, for whatever reason. */
  onEnd: (() => void) | undefined;
  callsInFlight = 0;

  readonly #config: McpServerConfig;
  readonly #options: SessionOptions;
  #client!: Client;
  #transport: Transport | undefined;
  #closing: Promise<void> | undefined;

  constructor(config: McpServerConfig, options: SessionOptions) {
    this.#config = config;
    this.#options = options;
  }

  /** The caller bounds this wait, and those below, by closing the session or with a signal. */
  async open(): Promise<void> {
    // The older handshake comes first, because some servers of its time die of the newer one's first request.
    try {
      await this.#connect("legacy");
    } catch (error) {
      const isRefusal = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400);
      if (!isRefusal) throw error;
      await this.#transport?.close();
      if (this.#closing) throw error;
      await this.#connect("auto");
    }
  }

  async #connect(mode: "legacy" | "auto"): Promise<void> {
    const { cwd } = this.#options;
    const client = new Client(
      { name: "brood", version: "1" },
      { capabilities: { roots: {} }, versionNegotiation: { mode } },
    );
    client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(cwd).href, name: basename(cwd) }] }));
    client.onclose = () => this.#client === client && this.onEnd?.();
    this.#client = client;
    this.#transport = this.#createTransport();
    await client.connect(this.#transport, { timeout: MAX_MS });
  }

  async listTools(): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    let tools: unknown[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES && tools.length <= MAX_TOOLS; pages++) {
      const request = { method: "tools/list", params: cursor ? { cursor } : {} };
      const page = await this.#client.request(request, pageSchema, { timeout: MAX_MS });
      tools = tools.concat(page.tools);
      cursor = page.nextCursor ?? undefined;
      if (!cursor && tools.length <= MAX_TOOLS) return tools;
      if (!cursor) break;
    }
    this.#options.warn(`lists more than ${MAX_TOOLS} tools or ${MAX_PAGES} pages of them. The rest are left out.`);
    return tools.slice(0, MAX_TOOLS);
  }

  /** A plain request, because the client's `callTool` may send a call again, or reject a result after its effects. */
  async call(name: string, input: object, signal: AbortSignal): Promise<CallResult> {
    const request = { method: "tools/call", params: { name, arguments: input } };
    this.callsInFlight++;
    try {
      return await this.#client.request(request, callResultSchema, { signal, timeout: MAX_MS });
    } finally {
      this.callsInFlight--;
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#transport?.close().catch(() => {}) ?? Promise.resolve();
    return this.#closing;
  }

  /** What went wrong, with the server's last words and no secret. */
  explain(error: unknown): string {
    const stdio = this.#transport instanceof StdioTransport ? this.#transport : undefined;
    const problem = this.#quote(stdio?.ending ?? describeError(error));
    const lastWords = oneLine(redact(stdio?.stderrTail ?? "", this.#config).slice(-SHOWN_LENGTH), SHOWN_LENGTH);
    return lastWords ? `${problem} (its stderr ends: ${lastWords})` : problem;
  }

  /** Why the server turned down one call, at a length that lets the model correct it. */
  explainRefusal(error: unknown): string {
    return this.#quote(describeError(error), REFUSAL_LENGTH);
  }

  #quote(text: string, maxLength = SHOWN_LENGTH): string {
    return oneLine(redact(text, this.#config, this.#options.tokens?.secrets), maxLength);
  }

  #createTransport(): Transport {
    const config = this.#config;
    const { env } = this.#options;
    const cwd = (config.type === "stdio" && config.cwd) || this.#options.cwd;
    if (config.type !== "stdio") return httpTransport(config, this.#options.tokens);
    return new StdioTransport({
      command: config.command,
      args: config.args,
      cwd,
      env: { ...env, CLAUDE_PROJECT_DIR: cwd, BROOD_PROJECT_DIR: cwd, ...config.env },
      onStrayLine: (line) => this.#options.warn(`printed a line that is not MCP: ${this.#quote(line, 200)}`),
    });
  }
}

/** Whether a call failed because the session is gone, and not because the server turned down that one call. */
export function endsSession(error: unknown): boolean {
  // A server that has forgotten a session should say 404, and many say 400.
  if (error instanceof SdkHttpError) return error.status === 400 || error.status === 404;
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) return false;
  return !(error instanceof ProtocolError);
}

function describeError(error: unknown): string {
  if (error instanceof SdkHttpError) return `status ${error.status}: ${error.message}`;
  return messageWithCause(error);
}

import Anthropic from "@anthropic-ai/sdk";
import { onTestFinished } from "vitest";
import { type ScriptedServer, type ScriptedServerOptions, startScriptedServer } from "../../src/testing/index.js";

export const MODEL = "claude-sonnet-5-6";

export interface Harness {
  server: ScriptedServer;
  client: Anthropic;
  /** Streams a request. The fields are untyped, so that a test can send what the SDK's types forbid. */
  send: (fields?: object) => Promise<Anthropic.Message>;
}

export function params(fields: object = {}): Anthropic.MessageCreateParamsNonStreaming {
  return { model: MODEL, max_tokens: 1000, messages: [user("hello")], ...fields };
}

export async function start(options: Partial<ScriptedServerOptions> = {}): Promise<Harness> {
  const server = await startScriptedServer({ script: () => "ok", ...options });
  onTestFinished(() => server.close());
  const client = new Anthropic({ apiKey: server.apiKey, baseURL: server.url, maxRetries: 0 });
  return { server, client, send: (fields) => client.messages.stream(params(fields)).finalMessage() };
}

export const user = (content: unknown) => ({ role: "user", content }) as Anthropic.MessageParam;
export const assistant = (content: unknown) => ({ role: "assistant", content }) as Anthropic.MessageParam;
export const text = (value: string, fields?: object) => ({ type: "text", text: value, ...fields });
export const toolUse = (id: string) => ({ type: "tool_use", id, name: "Read", input: { path: id } });
export const toolResult = (id: string, fields?: object) => ({
  type: "tool_result",
  tool_use_id: id,
  content: `result ${id}`,
  ...fields,
});
export const tool = (name: string, fields?: object) => ({ name, input_schema: { type: "object" }, ...fields });
export const CACHED = { cache_control: { type: "ephemeral" } };

/** Text that counts as exactly this many tokens. */
export const tokens = (count: number, letter = "x"): string => letter.repeat(count * 4);

/** A user message that answers every call in a reply, or just goes on. */
export function answer(reply: Anthropic.Message): Anthropic.MessageParam {
  const results = reply.content.filter((block) => block.type === "tool_use").map(({ id }) => toolResult(id));
  return user(results.length > 0 ? results : "go on");
}

/** A PNG's header, which is all that the server reads. */
export function image(side = 1): object {
  const header = Buffer.from("89504e470d0a1a0a0000000d494844520000000000000001", "hex");
  header.writeUInt32BE(side, 16);
  return { type: "image", source: { type: "base64", media_type: "image/png", data: header.toString("base64") } };
}

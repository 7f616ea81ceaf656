// A server that speaks one provider's protocol, and refuses what that provider's docs say it refuses. Whatever it takes
// it passes on to the scripted server, which so scripts, checks and bills the requests of every provider alike.
import { once } from "node:events";
import { Agent, createServer, request as httpRequest } from "node:http";
import { buffer, text } from "node:stream/consumers";

export class Refusal extends Error {
  constructor(message, status = 400) {
    super(message);
    this.status = status;
  }
}

export function refuseIf(condition, message, status) {
  if (condition) throw new Refusal(message, status);
}

export const sse = (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
export const piecesOf = (words) => words.match(/.{1,16}/gsu) ?? [];

export function walk(value, visit) {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) visit(value);
  for (const inner of Object.values(value)) walk(inner, visit);
}

/** The reply that the scripted server's events make. It has no `stopReason` if they broke off. */
function replyOf(events) {
  const reply = { thinking: "", text: "", calls: [], usage: {} };
  for (const { type, message, content_block: block, delta, usage } of events) {
    Object.assign(reply.usage, message?.usage, usage);
    if (block?.type === "tool_use") reply.calls.push({ id: block.id, name: block.name, json: "" });
    if (delta?.partial_json) reply.calls.at(-1).json += delta.partial_json;
    reply.text += delta?.text ?? "";
    reply.thinking += delta?.thinking ?? "";
    if (type === "message_delta") reply.stopReason = delta.stop_reason;
  }
  const { input_tokens, cache_read_input_tokens: cached, cache_creation_input_tokens, output_tokens } = reply.usage;
  return {
    ...reply,
    usage: { input: input_tokens + cached + cache_creation_input_tokens, cached, output: output_tokens },
  };
}

/**
 * @param protocol Has `read`, from a request to one of the Messages API; `write`, from a reply to its stream; and `error`.
 * @param {{ url: string, apiKey: string }} upstream
 */
export async function startFront(protocol, upstream, { keepRequests = true } = {}) {
  const agent = new Agent({ keepAlive: true });
  const front = {
    requests: [],
    refused: [],
    /** The reasoning that came back as it had been given. */
    returned: new Set(),
    /** The scripted server's id for each id of a call that this server gave out. */
    ids: new Map(),
  };

  async function ask(body, response) {
    const headers = {
      authorization: `Bearer ${upstream.apiKey}`,
      "anthropic-version": "2026-10-21",
      "content-type": "application/json",
    };
    const request = httpRequest(`${upstream.url}/v1/messages`, { method: "POST", agent, headers });
    response.on("close", () => response.writableEnded || request.destroy());
    const [answer] = await once(request.end(JSON.stringify({ ...body, stream: true })), "response");
    return { status: answer.statusCode, wait: answer.headers["retry-after"], said: await text(answer) };
  }

  async function serve(request, response) {
    const raw = await buffer(request);
    const { method, url, headers } = request;
    const fail = (status, message, more = {}) =>
      response
        .writeHead(status, { "content-type": "application/json", ...more })
        .end(JSON.stringify(protocol.error(status, message)));
    let translated;
    try {
      const sent = { method, url, headers, raw, body: raw.length > 0 ? JSON.parse(raw) : undefined };
      protocol.authorize(sent);
      if (method === "GET")
        return response.writeHead(protocol.models ? 200 : 404).end(JSON.stringify(protocol.models?.(url)));
      if (keepRequests) front.requests.push(sent);
      translated = protocol.read(sent, front);
    } catch (error) {
      front.refused.push(error.message);
      return fail(error.status ?? 400, error.message);
    }
    const { status, wait, said } = await ask(translated, response);
    if (status !== 200) {
      const { message } = JSON.parse(said).error;
      const [, counted, most] = /(\d+) tokens > (\d+)/.exec(message) ?? [];
      return fail(status, counted ? protocol.tooLong(counted, most) : message, wait && { "retry-after": wait });
    }
    const events = [...said.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
    response.writeHead(200, { "content-type": protocol.contentType ?? "text/event-stream" });
    return response.end(protocol.write(replyOf(events), front, events));
  }

  const server = createServer((request, response) => void serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(front, {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  });
}

/** Builds a request of the Messages API, one block at a time. */
export class Translation {
  messages = [];

  constructor(front) {
    this.front = front;
  }

  add(role, block) {
    if (this.messages.at(-1)?.role !== role) this.messages.push({ role, content: [] });
    this.messages.at(-1).content.push(block);
  }

  text(role, words) {
    // Scripts know an agent by its first block, which other protocols join to the next.
    const parts = this.messages.length === 0 ? words.split(/\n\n(?=<)/) : [words];
    for (const part of parts) if (part) this.add(role, { type: "text", text: part });
  }

  image(url) {
    const [, media_type, data] = /^data:(.*?);base64,(.*)$/.exec(url);
    this.add("user", { type: "image", source: { type: "base64", media_type, data } });
  }

  #idOf(id) {
    return this.front.ids.get(id) ?? id.replace(/[^\w-]/g, "_");
  }

  call(id, name, input) {
    this.add("assistant", { type: "tool_use", id: this.#idOf(id), name, input });
  }

  result(id, content) {
    this.add("user", { type: "tool_result", tool_use_id: this.#idOf(id), content });
  }

  /** A signature here is the reasoning itself, so the server need remember nothing. */
  signed(signature, refusal) {
    const reasoning = Buffer.from(signature, "base64").toString();
    refuseIf(!reasoning.startsWith("signed:"), refusal);
    this.front.returned.add(reasoning.slice("signed:".length));
  }

  /** `tools` have a `name`, a `description` and `parameters`. */
  finish({ model, system, tools = [], maxTokens }) {
    refuseIf(tools.length > 128, `Invalid 'tools': array too long. Expected an array with maximum length 128.`);
    const calls = this.messages.flatMap(({ content }) => content.filter(({ type }) => type === "tool_use"));
    for (const { name } of [...tools, ...calls])
      refuseIf(!/^[\w-]{1,64}$/.test(name), `Invalid name '${name}': it must match '^[a-zA-Z0-9_-]{1,64}$'.`);
    walk(tools, ({ type, items }) =>
      refuseIf(type === "array" && !items, "Invalid schema: array schema missing items."),
    );
    return {
      model,
      max_tokens: maxTokens,
      thinking: { type: "adaptive", display: "summarized" },
      ...(system && { system }),
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, parameters = { type: "object" } }) => ({
          name,
          description,
          input_schema: parameters,
        })),
      }),
      messages: this.messages,
    };
  }
}

export const sign = (reasoning) => Buffer.from(`signed:${reasoning}`).toString("base64");

/** Gives a call an id of the provider's own form. */
export function issueId(front, { id }, form) {
  const own = form(front.ids.size);
  front.ids.set(own, id);
  return own;
}

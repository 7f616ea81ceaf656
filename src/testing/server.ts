import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { BATCHES_PATH, type BatchAnswer, BatchesRoute, MAX_BATCH_BYTES } from "./batches-route.js";
import { readBody } from "./body.js";
import { MessagesRoute } from "./messages-route.js";
import { describeModels } from "./models-route.js";
import { servedModels } from "./models.js";
import { errorJson, Refusal } from "./refusal.js";
import type { ScriptedServer, ScriptedServerOptions } from "./types.js";

const HOST = "127.0.0.1";
const DUMMY_KEY = "scripted-server-dummy-key-0123456789";

/** Starts a local server that speaks the Messages API, is as strict as the real one, and answers from a script. */
export async function startScriptedServer(options: ScriptedServerOptions): Promise<ScriptedServer> {
  const apiKey = options.apiKey ?? DUMMY_KEY;
  const models = servedModels(options);
  const messages = new MessagesRoute(options, models);
  const batches = new BatchesRoute(options.batches || {}, messages, options.now ?? Date.now);

  function route(
    { method = "", url: target, headers }: IncomingMessage,
    response: ServerResponse,
    bytes?: Buffer,
  ): void {
    const refuse = (error: unknown): void => {
      const answer = messages.answerFor(error);
      sendJson(response, answer.status, errorJson(answer, "req_other"), answer.headers);
    };
    try {
      const url = new URL(`http://${HOST}${target}`);
      const endpoint = `${method} ${url.pathname}`;
      const denied = checkKey(headers, apiKey);
      if (endpoint === "POST /v1/messages") return messages.create(bytes, headers, response, denied);

      const asksForModels = /^GET \/v1\/models(\/|$)/.test(endpoint);
      const isForBatches = url.pathname.startsWith(BATCHES_PATH);
      if ((asksForModels && options.modelsRoute === false) || (isForBatches && options.batches === false)) {
        response.writeHead(404, { "content-type": "text/plain" }).end("404 page not found\n");
        return;
      }
      if (denied) throw denied;
      if (isForBatches)
        return void batches.answer(method, url, headers, bytes).then((answer) => sendAnswer(response, answer), refuse);
      if (!asksForModels && endpoint !== "POST /v1/messages/count_tokens") {
        throw new Refusal({ status: 404, message: `Not found: ${endpoint}` });
      }
      const answer = asksForModels
        ? describeModels(models, url, options.advertisedWindow)
        : messages.countTokens(bytes, headers);
      sendJson(response, 200, JSON.stringify(answer));
    } catch (error) {
      refuse(error);
    }
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (request, response) =>
    readBody(
      request,
      (bytes) => route(request, response, bytes),
      request.url === BATCHES_PATH ? MAX_BATCH_BYTES : undefined,
    ),
  );
  // A thousand clients may connect in the same instant; the default backlog would make half of them retry.
  server.listen({ host: HOST, port: options.port ?? 0, backlog: 4096 });
  await once(server, "listening");
  const url = `http://${HOST}:${(server.address() as AddressInfo).port}`;

  let closed: Promise<void> | undefined;
  return {
    url,
    apiKey,
    env: { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: url },
    requests: messages.requests,
    batches: batches.batches,
    invalid: messages.invalid,
    tooLong: messages.tooLong,
    get inFlight() {
      return messages.inFlight.size;
    },
    get peakInFlight() {
      return messages.peakInFlight;
    },
    get script() {
      return messages.script;
    },
    set script(script) {
      messages.script = script;
    },
    totals: () => messages.ledger.totals(),
    close: () =>
      (closed ??= new Promise((resolve) => {
        server.close(() => resolve());
        for (const exchange of messages.inFlight) exchange.destroy();
        server.closeAllConnections();
      })),
  };
}

function checkKey(headers: IncomingHttpHeaders, apiKey: string): Refusal | undefined {
  if (headers.authorization === `Bearer ${apiKey}` || headers["x-api-key"] === apiKey) return undefined;
  return new Refusal({ status: 401, message: "invalid API key" });
}

function sendJson(response: ServerResponse, status: number, json: string, headers?: Record<string, string>): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(json);
}

function sendAnswer(response: ServerResponse, answer: BatchAnswer): void {
  if (!answer) return void response.destroy();
  if ("json" in answer) return sendJson(response, 200, JSON.stringify(answer.json));
  response.writeHead(200, { "content-type": "application/binary" });
  for (const line of answer.lines) response.write(`${JSON.stringify(line)}\n`);
  response.end();
}

import {
  closingEvents,
  contentEvents,
  type Envelope,
  messageObject,
  OVERLOADED_EVENT,
  openingEvent,
  PING_EVENT,
} from "./events.js";
import type { ScriptedResponse } from "./scripted-response.js";
import { timestamp } from "./record.js";
import type { Reply } from "./reply.js";
import type { Fault } from "./types.js";

const PACED_SLICES = 10;
const PING_INTERVAL_MS = 20;

export interface Delivery {
  envelope: Envelope;
  reply: Reply;
  fault: Fault | undefined;
  firstByteMs: number;
  streamMs: number;
  deltaChars: number;
  /** Called as the response begins. Returns its headers. */
  onBegin: () => Record<string, string>;
  /** Called before each write, with the output tokens sent up to the end of it. */
  onOutput: (tokens: number) => void;
}

/** Writes a reply at its pace, or stages its fault. */
export async function deliver(exchange: ScriptedResponse, delivery: Delivery): Promise<void> {
  // Counted from arrival, so that the server's own work does not add to the delay.
  if (!(await exchange.waitUntil(exchange.record.startedAt + delivery.firstByteMs))) return;
  if (delivery.fault === "hang") return;
  if (delivery.fault === "reset") return exchange.destroy();
  return exchange.record.body.stream ? sendStream(exchange, delivery) : sendWhole(exchange, delivery);
}

async function sendStream(exchange: ScriptedResponse, delivery: Delivery): Promise<void> {
  const { envelope, reply, fault, streamMs } = delivery;
  exchange.begin(200, "text/event-stream; charset=utf-8", { "cache-control": "no-cache", ...delivery.onBegin() });
  delivery.onOutput(Math.min(1, reply.outputTokens));
  let unsent = openingEvent(envelope);

  if (fault === "stall" || fault === "pings") {
    exchange.write(unsent);
    while (fault === "pings" && (await exchange.waitUntil(timestamp() + PING_INTERVAL_MS))) exchange.write(PING_EVENT);
    return;
  }

  const events = contentEvents(reply, delivery.deltaChars);
  const eventCount = fault === "drop" || fault === "overloaded" ? Math.ceil(events.length / 2) : events.length;
  const slices = streamMs > 0 ? PACED_SLICES : 1;
  const begunAt = timestamp();
  for (let slice = 1, sent = 0; slice <= slices; slice++) {
    const end = Math.ceil((eventCount * slice) / slices);
    unsent += events.slice(sent, end).join("");
    sent = end;
    delivery.onOutput(
      end === events.length ? reply.outputTokens : Math.floor((reply.outputTokens * end) / events.length),
    );
    if (slice === slices) break;
    if (unsent) exchange.write(unsent);
    unsent = "";
    if (!(await exchange.waitUntil(begunAt + (streamMs * slice) / (slices - 1)))) return;
  }

  if (fault === "drop") return exchange.destroy(unsent || PING_EVENT);
  if (fault === "overloaded") return exchange.end(unsent + OVERLOADED_EVENT);
  if (fault === "close") return exchange.end(unsent);
  exchange.record.finished = true;
  exchange.end(unsent + closingEvents(envelope, reply));
}

/** Without a stream, each fault takes the nearest form that it can. */
async function sendWhole(exchange: ScriptedResponse, delivery: Delivery): Promise<void> {
  const { envelope, reply, fault } = delivery;
  if (fault === "stall" || fault === "pings") return;
  if (fault === "overloaded") return exchange.fail({ status: 529 });
  if (!(await exchange.waitUntil(timestamp() + delivery.streamMs))) return;

  exchange.begin(200, "application/json", delivery.onBegin());
  delivery.onOutput(reply.outputTokens);
  const json = JSON.stringify(messageObject(envelope, reply));
  if (fault === "drop") return exchange.destroy(json.slice(0, json.length / 2));
  if (fault === "close") return exchange.end(json.slice(0, json.length / 2));
  exchange.record.finished = true;
  exchange.end(json);
}

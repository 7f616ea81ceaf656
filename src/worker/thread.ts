// The entry of a worker thread. It runs many agents at once, and asks the main thread for all that they share.
import type { MessagePort } from "node:worker_threads";
import { getOrAdd } from "../base/lists.js";
import type { AgentSetup } from "../loop/agent.js";
import type { Host } from "../loop/host.js";
import { runAgent } from "../loop/run-agent.js";
import { adoptHeaders } from "../model/http/headers.js";
import type { Outcome } from "../transcript/outcome.js";
import { OpenCalls } from "./calls.js";
import { type FromThread, Link, type ThreadTask, type ToThread } from "./protocol.js";

let link: Link<FromThread, ToThread>;
const calls = new OpenCalls();
const setups = new Map<number, AgentSetup>();
const controllers = new Map<number, AbortController>();

/** Made by whichever comes first, the task or a stop for it. */
function controllerOf(ticket: number): AbortController {
  return getOrAdd(controllers, ticket, () => new AbortController());
}

function onMessage(message: ToThread): void {
  switch (message.type) {
    case "reply":
      return calls.settle(message.reply);
    case "stop":
      return controllerOf(message.ticket).abort(message.stop);
    case "forget":
      return void setups.delete(message.setupId);
    case "ping":
      return link.send({ type: "pong" });
  }
}

/** The calls that await no answer. The agent's next question mostly follows at once, and takes the first two along. */
const TOLD: Partial<Record<keyof Host, "send" | "sendSoon">> = {
  responseStarted: "sendSoon",
  settle: "sendSoon",
  unlock: "send",
};

function remoteHost(ticket: number): Host {
  const call = (method: keyof Host, args: unknown[]): unknown => {
    const how = TOLD[method];
    if (how) return link[how]({ type: "call", ticket, method, args } as FromThread);
    return calls.make((id) => link.send({ type: "call", ticket, id, method, args } as FromThread));
  };
  return new Proxy({} as Host, {
    get:
      (_host, method: keyof Host) =>
      (...args: unknown[]) =>
        call(method, args),
  });
}

export function connect(port: MessagePort): void {
  link = new Link(port, onMessage);
}

export async function run({ ticket, assignment, setupId, setup, headers }: ThreadTask): Promise<Outcome> {
  if (setup) setups.set(setupId, setup);
  if (headers) adoptHeaders(headers);
  try {
    const { signal } = controllerOf(ticket);
    const shared = setups.get(setupId) as AgentSetup;
    return await runAgent(shared, assignment, remoteHost(ticket), signal, (event) =>
      link.sendSoon({ type: "event", ticket, event }),
    );
  } finally {
    controllers.delete(ticket);
    link.flush();
  }
}

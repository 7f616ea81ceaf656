// The entry of a worker thread. It runs many agents at once, and asks the main thread for all that they share.
import type { MessagePort } from "node:worker_threads";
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
  const controller = controllers.get(ticket) ?? new AbortController();
  controllers.set(ticket, controller);
  return controller;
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

function remoteHost(ticket: number): Host {
  const tell =
    (method: keyof Host, how: "send" | "sendSoon" = "send") =>
    (...args: unknown[]): void =>
      link[how]({ type: "call", ticket, method, args } as FromThread);
  const ask =
    (method: keyof Host) =>
    (...args: unknown[]): Promise<never> =>
      calls.make((id) => link.send({ type: "call", ticket, id, method, args } as FromThread));
  return {
    permit: ask("permit"),
    // The agent's next question mostly follows within a millisecond, and takes these along.
    responseStarted: tell("responseStarted", "sendSoon"),
    settle: tell("settle", "sendSoon"),
    patience: ask("patience"),
    awaitBatch: ask("awaitBatch"),
    awaitRetry: ask("awaitRetry"),
    awaitMail: ask("awaitMail"),
    runHooks: ask("runHooks"),
    ask: ask("ask"),
    land: ask("land"),
    objectionToCheck: ask("objectionToCheck"),
    lock: ask("lock"),
    unlock: tell("unlock"),
    watch: ask("watch"),
    unwatch: ask("unwatch"),
    startChildren: ask("startChildren"),
    messageChild: ask("messageChild"),
    stopChild: ask("stopChild"),
    hasCall: ask("hasCall"),
    listChildren: ask("listChildren"),
    callTool: ask("callTool"),
  };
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

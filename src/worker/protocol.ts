import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import type { AgentSetup, Assignment } from "../loop/agent.js";
import type { LoopEvent } from "../loop/events.js";
import type { Host, Stop } from "../loop/host.js";
import type { KnownHeaders } from "../model/http/headers.js";
import type { CallReply } from "./calls.js";

/** What a thread is given to run one agent. */
export interface ThreadTask {
  /** Names this run of the agent in every message about it. */
  ticket: number;
  assignment: Assignment;
  setupId: number;
  /** These are sent with the first task that uses the setup. */
  setup?: AgentSetup;
  headers?: KnownHeaders;
}

type HostCall = { [Method in keyof Host]: { method: Method; args: Parameters<Host[Method]> } }[keyof Host];

export type FromThread =
  /** With no `id`, no answer is awaited. */
  | ({ type: "call"; ticket: number; id?: number } & HostCall)
  | { type: "event"; ticket: number; event: LoopEvent }
  | { type: "pong" };

export type ToThread =
  | { type: "reply"; reply: CallReply }
  | { type: "stop"; ticket: number; stop: Stop }
  | { type: "forget"; setupId: number }
  | { type: "ping" };

const SOON_MS = 20;

/** One end of the port that all agents on a thread share. What is sent in one turn of the event loop goes together. */
export class Link<Outgoing, Incoming> {
  readonly #port: MessagePort;
  readonly #receive: (messages: Incoming[]) => void;
  #outbox: Outgoing[] = [];
  #isDue = false;
  #isDueSoon = false;

  constructor(port: MessagePort, onMessage: (message: Incoming) => void) {
    this.#port = port;
    this.#receive = (messages) => {
      for (const message of messages) onMessage(message);
    };
    // A task in progress keeps the process alive. An idle thread must not.
    port.on("message", this.#receive).unref();
  }

  send(message: Outgoing): void {
    this.#outbox.push(message);
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      this.flush();
    });
  }

  /** For what nobody waits on. It goes with the next message, or soon, since to wake a thread costs more than a message. */
  sendSoon(message: Outgoing): void {
    this.#outbox.push(message);
    if (this.#isDueSoon) return;
    this.#isDueSoon = true;
    setTimeout(() => {
      this.#isDueSoon = false;
      this.flush();
    }, SOON_MS);
  }

  flush(): void {
    if (this.#outbox.length === 0) return;
    this.#port.postMessage(this.#outbox);
    this.#outbox = [];
  }

  /** Handles all that has arrived. A task's result comes by another port, and could overtake its last messages. */
  drain(): void {
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port)) {
      this.#receive(next.message as Incoming[]);
    }
  }

  close(): void {
    this.#port.close();
  }
}

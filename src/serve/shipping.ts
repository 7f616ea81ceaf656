import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Rewrite } from "../base/rewrite-paths.js";
import type { AgentRecordOf } from "../transcript/agent-records.js";
import { type Cursor, readLines, typeOfLine } from "../transcript/jsonl.js";
import type { Replica } from "./replica.js";
import { ScratchShipping, type ScratchTarget } from "./scratch.js";

/** These change nothing but files. Until that is saved, the run need not know that they began, and can repeat them. */
const FILE_TOOLS = ["Write", "Edit"];
const PERMIT_FIRST_MS = 10;
/** On any machine that the agent has been on. */
const OUTPUT_PATH = /\/outputs\/(?:\w+\/)?(\w+-[\w+-]{1,100}\.(?:txt|md))/g;

export interface ShippingTarget extends ScratchTarget {
  replica: Replica | undefined;
  transcriptPath: string;
  toWorker: Rewrite;
  /** Also rewrites the user's own folder, which a hook was told is the agent's. */
  hooksToWorker: Rewrite;
  toRun: Rewrite;
}

/**
 * An agent on a worker writes its transcript and its outputs as it would anywhere. This sends them on to the run, and
 * the files that a call changed ahead of that call's result.
 */
export class Shipping {
  readonly scratch: ScratchShipping;
  readonly #route: ShippingTarget;
  readonly #cursor: Cursor;
  /** The size of each output as the run has it. */
  readonly #sizes = new Map<string, number>();
  #unsent: string[] = [];
  /** A call that may change files has begun, and has no result yet. */
  #changing: "files" | "anything" | undefined;

  constructor(route: ShippingTarget, transcript: string) {
    this.#route = route;
    this.scratch = new ScratchShipping(route);
    this.#cursor = { offset: Buffer.byteLength(transcript), lines: 0 };
    mkdirSync(route.outputsDir, { recursive: true });
    writeFileSync(route.transcriptPath, transcript, { mode: 0o600 });
  }

  /** Sends what has been written since the last time. With `files`, they are saved even if no call has ended. */
  async send(files?: "if changing" | "always"): Promise<void> {
    for (const line of readLines(this.#route.transcriptPath, this.#cursor, true)) {
      const type = typeOfLine(line);
      if (type === "tool_start") this.#noteStart(JSON.parse(line) as AgentRecordOf<"tool_start">);
      if (type === "tool_result") this.sendOutputs();
      if (type === "tool_result" && this.#changing) {
        this.#changing = undefined;
        this.scratch.send();
        await this.#noteWritten(JSON.parse(line) as AgentRecordOf<"tool_result">);
        await this.#save([line]);
      } else if (type) this.#unsent.push(line);
    }
    if (files === "always" || (files && this.#changing)) await this.#save([]);
    else this.#append(this.#unsent.splice(0, this.#unsent.length - (this.#changing === "files" ? 1 : 0)));
  }

  /** A background command's output may have grown since its call returned. */
  sendOutputs(): void {
    const { peer, ticket, agentName, outputsDir, toRun } = this.#route;
    for (const name of readdirSync(outputsDir).filter((each) => each.startsWith(`${agentName}-`))) {
      const path = join(outputsDir, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || this.#sizes.get(name) === stats.size) continue;
      this.#sizes.set(name, stats.size);
      peer.tell("saveOutput", { ticket, name, content: reworded(name, readFileSync(path), toRun).toString("base64") });
    }
  }

  /** Fetches the saved outputs that `text` names, such as a child's whole report, so that the agent can read them. */
  async fetchOutputsIn(text: string): Promise<void> {
    const { peer, ticket, outputsDir, toWorker } = this.#route;
    await this.scratch.fetchNamedIn(text);
    for (const name of new Set(Array.from(text.matchAll(OUTPUT_PATH), ([, found = ""]) => found))) {
      const content = this.#sizes.has(name) ? null : await peer.ask("readOutput", { ticket, name });
      if (content === null) continue;
      const bytes = reworded(name, Buffer.from(content, "base64"), toWorker);
      writeFileSync(join(outputsDir, name), bytes, { mode: 0o600 });
      this.#sizes.set(name, bytes.length);
      if (isReport(name)) await this.fetchOutputsIn(bytes.toString());
    }
  }

  #noteStart({ name, repeatable }: AgentRecordOf<"tool_start">): void {
    if (!repeatable) this.#changing = FILE_TOOLS.includes(name) ? "files" : "anything";
  }

  async #noteWritten({ name, changed = [] }: AgentRecordOf<"tool_result">): Promise<void> {
    const { peer, ticket, replica } = this.#route;
    const leftOut = (await replica?.noteWritten(changed, FILE_TOOLS.includes(name))) ?? [];
    const message = `It wrote ignored files that are never merged, and end with its worker's folder: ${leftOut.join(", ")}`;
    if (leftOut.length > 0) peer.tell("event", { ticket, event: { type: "warning", message } });
  }

  async #save(after: string[]): Promise<void> {
    const { ticket, replica } = this.#route;
    // All else goes ahead, since a paid reply must not wait for git.
    this.#append(this.#unsent.splice(0, this.#unsent.length - 1));
    const before = this.#unsent.splice(0);
    // Starting git holds up this thread, so the next turn gets its permit first.
    await sleep(PERMIT_FIRST_MS);
    if (!(await replica?.sync({ around: { ticket, before, after } }))) this.#append([...before, ...after]);
  }

  #append(lines: string[]): void {
    if (lines.length > 0) this.#route.peer.tell("append", { ticket: this.#route.ticket, lines });
  }
}

function isReport(name: string): boolean {
  return name.endsWith(".md");
}

/** Reports name files. What a tool printed stays as it is. */
function reworded(name: string, bytes: Buffer, rewrite: Rewrite): Buffer {
  return isReport(name) ? Buffer.from(rewrite(bytes.toString())) : bytes;
}

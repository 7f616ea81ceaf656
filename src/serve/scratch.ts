import { basename, join } from "node:path";
import { messageOf } from "../base/errors.js";
import { runPaths } from "../transcript/run-paths.js";
import {
  listScratch,
  MAX_SCRATCH_ENTRIES,
  MAX_SCRATCH_MIB,
  readScratch,
  writeScratch,
} from "../worker/queue/scratch-files.js";
import type { RunPeer } from "./project.js";

export interface ScratchTarget {
  peer: RunPeer;
  ticket: number;
  agentName: string;
  outputsDir: string;
}

/** On any machine that the agent has been on. */
const SCRATCH_PATH = /\/outputs\/(?:\w+\/)?(\w[\w.]{0,100}-scratch)\b/g;
/** The scratch folders of the agents that are on this worker, of which the run has no newer version. */
const inUse = new Set<string>();

/** Keeps the run's copy of an agent's scratch folder up to date, so that the parent can read it and the agent can move. */
export class ScratchShipping {
  readonly #route: ScratchTarget;
  readonly #folder: string;
  #sent = new Map<string, string>();
  #hasWarned = false;

  constructor(route: ScratchTarget) {
    this.#route = route;
    this.#folder = join(route.outputsDir, runPaths.scratchName(route.agentName));
  }

  async arrive(transcript: string): Promise<void> {
    inUse.add(this.#folder);
    if (!transcript.includes(basename(this.#folder))) return;
    await this.#fetch(this.#folder);
    this.#sent = listScratch(this.#folder).versions;
  }

  depart(): void {
    inUse.delete(this.#folder);
  }

  /** Fetches the other agents' folders that `text` names, as a report or a brief may. */
  async fetchNamedIn(text: string): Promise<void> {
    const named = Array.from(text.matchAll(SCRATCH_PATH), ([, name = ""]) => join(this.#route.outputsDir, name));
    for (const folder of new Set(named)) if (!inUse.has(folder)) await this.#fetch(folder);
  }

  /** A background command may remove a file while it is read. That is no fault, and the next call makes up for it. */
  send(): void {
    try {
      this.#sendChanges();
    } catch (error) {
      this.#warnOnce(
        `Its scratch folder could not be read, and may reach the run late or in part: ${messageOf(error)}`,
      );
    }
  }

  #warnOnce(message: string): void {
    const { peer, ticket } = this.#route;
    if (!this.#hasWarned) peer.tell("event", { ticket, event: { type: "warning", message } });
    this.#hasWarned = true;
  }

  #sendChanges(): void {
    const { peer, ticket } = this.#route;
    const { versions, isWhole } = listScratch(this.#folder);
    const gone = [...this.#sent.keys()].filter((path) => !versions.has(path));
    const changed = [...versions.keys()].filter((path) => versions.get(path) !== this.#sent.get(path));
    const files = [...gone.map((path) => ({ path, content: null })), ...readScratch(this.#folder, changed)];
    this.#sent = versions;
    if (files.length > 0) peer.tell("saveScratch", { ticket, files });
    if (!isWhole)
      this.#warnOnce(
        `Its scratch folder holds over ${MAX_SCRATCH_MIB} MiB or ${MAX_SCRATCH_ENTRIES} entries. What is beyond that stays on the worker, until the agent leaves it.`,
      );
  }

  async #fetch(folder: string): Promise<void> {
    const { peer, ticket } = this.#route;
    writeScratch(folder, await peer.ask("readScratch", { ticket, name: basename(folder) }));
  }
}

import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { BatchAnswer } from "../../loop/host.js";
import { parseJson, StorageError } from "../../transcript/jsonl.js";

/** Replies that are paid for, from when their batch is collected until their agents have recorded them. A file an agent. */
export class Replies {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  save(agentId: string, answer: BatchAnswer): void {
    const path = join(this.#folder, `${agentId}.json`);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(path, JSON.stringify(answer), { mode: 0o600 });
    } catch (error) {
      throw new StorageError(path, error);
    }
  }

  read(agentId: string, permit: number): BatchAnswer | undefined {
    const path = join(this.#folder, `${agentId}.json`);
    const answer = (existsSync(path) ? parseJson(readFileSync(path, "utf8")) : undefined) as Partial<BatchAnswer>;
    return answer?.paid?.permit === permit ? (answer as BatchAnswer) : undefined;
  }

  /** Removes all else from the folder, and the folder if that empties it. */
  keepOnly(agentIds: ReadonlyMap<string, unknown>): void {
    if (!existsSync(this.#folder)) return;
    const names = readdirSync(this.#folder);
    const spare = names.filter((name) => !agentIds.has(name.replace(/\.json$/, "")));
    for (const name of spare) rmSync(join(this.#folder, name), { force: true });
    if (spare.length === names.length) rmdirSync(this.#folder);
  }
}

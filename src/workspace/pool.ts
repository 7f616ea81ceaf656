import { readdir } from "node:fs/promises";
import type { Snapshot, Stay, WorkspaceState } from "../transcript/workspace-records.js";
import { Copy } from "./copy.js";
import { NO_SOURCE, type SourceFolder } from "./source.js";
import type { FileTools } from "./file-tools.js";
import { copyPaths, type Places } from "./places.js";
import type { Store } from "./store.js";

/** The copies on disk that hold nobody's work, and the names that are taken. */
export async function surveyCopies(runDir: string, state: WorkspaceState): Promise<{ free: string[]; all: string[] }> {
  const stays = [...state.stays.values()].filter((stay) => stay.active);
  const held = new Set([...state.keptCopies, ...stays.map((stay) => stay.copy)]);
  const names = await readdir(copyPaths.all(runDir)).catch(() => []);
  const free = names.filter((name) => /^\d+$/.test(name) && !held.has(name));
  return { free, all: [...free, ...held] };
}

/** Hands out copies: one that was used before if there is one, and otherwise a new one. */
export class Pool {
  readonly #make: (name: string, assume?: string) => Copy;
  readonly #copies = new Map<string, Copy>();
  readonly #free: Copy[];
  #lastNumber: number;

  constructor(store: Store, tools: FileTools, places: Places, found: { free: string[]; all: string[] }) {
    this.#make = (name, assume) => {
      const copy = new Copy(store, tools, places, name, assume);
      this.#copies.set(name, copy);
      return copy;
    };
    this.#free = found.free.map((name) => this.#make(name));
    this.#lastNumber = Math.max(0, ...found.all.map(Number));
  }

  of(stay: Stay): Copy {
    return this.#copies.get(stay.copy) ?? this.#make(stay.copy, stay.base.tree);
  }

  /** A copy of `source` that holds `tree` on top of `head`. */
  async take(source: SourceFolder, head: Snapshot, tree?: string): Promise<Copy> {
    const best = this.#free.findLastIndex((copy) => (copy.sourceRoot ?? source.root) === source.root);
    // One that holds another's dependencies would lose them for nothing.
    const reused = best === -1 && source === NO_SOURCE ? undefined : this.#free.splice(best, 1)[0];
    const copy = reused ?? this.#make(String(++this.#lastNumber));
    try {
      await copy.reset(source, head, tree);
    } catch {
      // Its last user may have left it in any state, such as with a folder that cannot be written.
      await copy.wipe();
      await copy.reset(source, head, tree);
    }
    return copy;
  }

  release(copy: Copy): void {
    this.#free.push(copy);
  }
}

import { readdir } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { Lock } from "../base/lock.js";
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

interface Taken {
  copy: Copy;
  /** For a new one: lets the next be made. */
  onMade?: () => void;
}

/**
 * Hands out copies. A used one costs a small part of a new one, so only a few are made at once, and whoever waits for
 * their turn takes one that comes back meanwhile.
 */
export class Pool {
  readonly #make: (name: string, assume?: string) => Copy;
  readonly #copies = new Map<string, Copy>();
  readonly #free: Copy[];
  readonly #making = new Lock(Math.ceil(availableParallelism() / 2));
  /** Each takes a free copy, if one suits it. */
  readonly #waiting = new Set<() => void>();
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
    const { copy, onMade } = await this.#freeOrNew(source);
    try {
      await copy.reset(source, head, tree);
    } catch {
      // Its last user may have left it in any state, such as with a folder that cannot be written.
      await copy.wipe();
      await copy.reset(source, head, tree);
    } finally {
      onMade?.();
    }
    return copy;
  }

  release(copy: Copy): void {
    this.#free.push(copy);
    for (const offer of this.#waiting) offer();
  }

  #freeOrNew(source: SourceFolder): Promise<Taken> {
    const free = this.#takeFree(source);
    if (free) return Promise.resolve({ copy: free });
    return new Promise((resolve) => {
      const offer = (): void => {
        const copy = this.#takeFree(source);
        if (!copy) return;
        this.#waiting.delete(offer);
        leave();
        resolve({ copy });
      };
      this.#waiting.add(offer);
      const leave = this.#making.acquire(() => {
        this.#waiting.delete(offer);
        resolve({ copy: this.#make(String(++this.#lastNumber)), onMade: () => leave() });
      });
    });
  }

  #takeFree(source: SourceFolder): Copy | undefined {
    const best = this.#free.findLastIndex((copy) => (copy.sourceRoot ?? source.root) === source.root);
    // One that holds another's dependencies would lose them for nothing.
    return best === -1 && source === NO_SOURCE ? undefined : this.#free.splice(best, 1)[0];
  }
}

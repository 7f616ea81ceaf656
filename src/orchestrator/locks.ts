import type { Resource } from "../tools/tool.js";

/** Turns at files and shells, for the agents of every thread. */
export class Locks {
  // Runs in one process may work on the same files.
  static readonly #files = new Map<Resource, Turns>();
  readonly #shells: Turns;

  constructor(maxShells: number) {
    this.#shells = { free: maxShells, waiting: new Set() };
  }

  /** Calls `grant` when the resource is free, which may be at once. Returns what gives up the turn or the wait. */
  acquire(resource: Resource, grant: () => void): () => void {
    const turns = resource === "shell" ? this.#shells : (Locks.#files.get(resource) ?? { free: 1, waiting: new Set() });
    if (resource !== "shell") Locks.#files.set(resource, turns);
    if (turns.free > 0) {
      turns.free--;
      grant();
    } else turns.waiting.add(grant);

    return () => {
      if (turns.waiting.delete(grant)) return;
      const [next] = turns.waiting;
      if (next) {
        turns.waiting.delete(next);
        next();
        return;
      }
      turns.free++;
      Locks.#files.delete(resource);
    };
  }
}

interface Turns {
  free: number;
  waiting: Set<() => void>;
}

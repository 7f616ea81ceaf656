import { readdirSync, readFileSync } from "node:fs";

/** The processes below one process, as Linux's /proc shows them. */
export class ProcessTree {
  #root;
  /** Whether each process is in the tree. Remembered, so that a sample reads only what is new, and orphans stay in. */
  #belongs = new Map();

  constructor(root) {
    this.#root = root;
  }

  /** Without the root. */
  descendants() {
    const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
    this.#belongs = new Map(pids.map((pid) => [pid, this.#isDescendant(pid)]));
    return pids.filter((pid) => this.#belongs.get(pid));
  }

  /** Proportional set size: a page that several processes share is split between them. */
  pssMiB() {
    const sizes = this.descendants().map((pid) => numberIn(`/proc/${pid}/smaps_rollup`, /^Pss:\s+(\d+) kB/m));
    return sizes.reduce((sum, size) => sum + size, 0) / 1024;
  }

  kill() {
    for (const pid of this.descendants()) {
      try {
        process.kill(pid, "SIGKILL");
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    }
  }

  #isDescendant(pid) {
    if (this.#belongs.has(pid)) return this.#belongs.get(pid);
    const parent = numberIn(`/proc/${pid}/status`, /^PPid:\s+(\d+)/m);
    return parent !== 0 && (parent === this.#root || this.#isDescendant(parent));
  }
}

/** Zero for a process that has just ended. */
function numberIn(path, pattern) {
  try {
    return Number(pattern.exec(readFileSync(path, "utf8"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

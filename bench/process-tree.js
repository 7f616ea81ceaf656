import { readdirSync, readFileSync } from "node:fs";

/** Linux counts CPU time for programs in hundredths of a second. */
const TICKS_PER_SECOND = 100;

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

  /** Of the living processes, and of those that they have waited for. */
  cpuSeconds() {
    const ticks = this.descendants().flatMap((pid) =>
      textOf(`/proc/${pid}/stat`).split(") ").at(-1).split(" ").slice(11, 15),
    );
    return ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_PER_SECOND;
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

function numberIn(path, pattern) {
  return Number(pattern.exec(textOf(path))?.[1] ?? 0);
}

/** Empty for a process that has just ended. */
function textOf(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

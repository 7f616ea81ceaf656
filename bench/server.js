import { fork } from "node:child_process";
import { once } from "node:events";

/** The server shares the cores with the contender, so it spends memory, which is not scarce, to save CPU. */
const LIGHT_GARBAGE_COLLECTION = ["--min-semi-space-size=64", "--max-semi-space-size=64", "--single-threaded-gc"];

/**
 * @typedef {object} Audit
 * @property {number} answered Requests that the script answered.
 * @property {number} refused The others. Where there are no problems, these are the 429s.
 * @property {number} billedInput Input tokens, with cache writes and reads at their share of the price.
 * @property {number} peakInFlight
 * @property {number} serverCpuSeconds
 * @property {string[]} problems
 */

/**
 * Starts a fresh scripted server, so that no trial finds another's cache. It has a process of its own, so that its
 * work is not counted and does not hold up the sampling of memory.
 * @param {import("./workloads.js").Workload} workload
 * @returns {Promise<{ env: Record<string, string>, audit(): Promise<Audit>, stop(): Promise<void> }>}
 */
export async function startServer(workload, contenderName, project) {
  const entry = new URL("server-process.js", import.meta.url);
  const child = fork(entry, [JSON.stringify({ workload, contenderName, project })], {
    env: {},
    execArgv: LIGHT_GARBAGE_COLLECTION,
  });
  const exited = once(child, "exit");

  async function nextMessage() {
    const message = await Promise.race([once(child, "message"), exited.then(() => undefined)]);
    if (!message) throw new Error("The scripted server ended early.");
    return message[0];
  }

  return {
    env: await nextMessage(),
    audit() {
      if (child.connected) child.send("audit");
      return nextMessage();
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}

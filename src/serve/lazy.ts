// BullMQ and its drivers are loaded only by a process that uses a queue.
import type * as serve from "./start-worker.js";

export const startWorker: typeof serve.startWorker = async (options) =>
  (await import("./start-worker.js")).startWorker(options);
export const listWorkers: typeof serve.listWorkers = async (options) =>
  (await import("./start-worker.js")).listWorkers(options);

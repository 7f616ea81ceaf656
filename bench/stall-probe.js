// Loaded ahead of brood. As it exits, writes the longest stall of its main thread to the file that this URL names.
import { writeFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  process.on("exit", () => writeFileSync(new URL(import.meta.url).searchParams.get("to"), String(delays.max / 1e6)));
}

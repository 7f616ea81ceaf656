// Loaded ahead of brood. As it exits, writes the longest stall of its main thread to the file that this URL names.
// The URL may also say how many milliseconds apart to look.
import { writeFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  const { searchParams } = new URL(import.meta.url);
  const delays = monitorEventLoopDelay({ resolution: Number(searchParams.get("every") ?? 1) });
  delays.enable();
  process.on("exit", () => writeFileSync(searchParams.get("to"), String(delays.max / 1e6)));
}

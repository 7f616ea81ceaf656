import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { callWithin, startLimit, TimeLimitError } from "../../src/base/time-limit.js";
import { tempFolder } from "../support/folders.js";

/** What `code` prints, in a process that `suspend()` stops for two seconds. */
async function printedBy(code: string) {
  const outfile = join(tempFolder(), "probe.mjs");
  const contents = `
    import { spawnSync } from "node:child_process";
    import { StallWatch } from "./model/http/stall-watch.js";
    import { awaitWithin, awakeNow, callWithin, waitFor } from "./base/time-limit.js";
    const suspend = () => spawnSync("sh", ["-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID"]);
    const soon = () => new Promise((resolve) => setTimeout(() => { suspend(); setTimeout(resolve, 100, "done"); }));
    ${code}`;
  const resolveDir = fileURLToPath(new URL("../../src", import.meta.url));
  buildSync({ stdin: { contents, resolveDir }, outfile, bundle: true, platform: "node", format: "esm" });
  const child = spawn(process.execPath, [outfile], { stdio: ["ignore", "pipe", "inherit"] });
  const [printed] = await Promise.all([text(child.stdout), once(child, "close")]);
  return printed.trim();
}

test("time in which the process is stopped counts against no limit", async () => {
  const printed = await Promise.all([
    printedBy("console.log(await waitFor(soon(), 1500));"),
    printedBy("console.log(await awaitWithin(1500, new AbortController().signal, soon));"),
    printedBy("let calls = 0; console.log(callWithin(1000, () => { if (calls++ === 0) suspend(); return 'done'; }));"),
    printedBy("const watch = new StallWatch(1500, console.log); console.log(await soon()); watch.stop();"),
    printedBy("const start = awakeNow(); await soon(); console.log(awakeNow() - start < 1500 ? 'done' : 'counted');"),
  ]);
  expect(printed).toEqual(Array(5).fill("done"));
});

test("time in which it runs still counts", async () => {
  expect(() => callWithin(50, () => /(a+)+$/.test(`${"a".repeat(60)}!`))).toThrow(TimeLimitError);
  const start = performance.now();
  await new Promise<void>((resolve) => startLimit(50, resolve));
  expect(performance.now() - start).toBeGreaterThan(45);
});

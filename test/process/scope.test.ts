import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { buildSync } from "esbuild";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ProcessScope } from "../../src/process/scope.js";
import { startShell } from "../../src/process/shell.js";
import { tempFolder } from "../support/folders.js";
import { isAlive, PATIENTLY, pidIn, stubborn } from "./support.js";

const onLinux = process.platform === "linux";

/** Processes that each hide in another way, and the files that they write their ids to. */
const HIDERS = {
  plain: stubborn("plain"),
  unmarked: `env -i ${stubborn("unmarked")}`,
  ...(onLinux && { detached: `setsid ${stubborn("detached")}` }),
};
const START_HIDERS = `${Object.values(HIDERS).join(" & ")} &`;
const hiderPids = (folder: string) => Promise.all(Object.keys(HIDERS).map((file) => pidIn(folder, file)));

function openScope() {
  const scope = new ProcessScope();
  onTestFinished(() => scope.close());
  return scope;
}

function start(scope: ProcessScope, command: string, cwd: string) {
  return startShell(scope, command, { cwd, env: { PATH: process.env.PATH ?? "" }, onOutput() {} });
}

/** A program that starts the hiders in a scope, and never closes it. */
function buildHolder(folder: string, { first = "", afterwards = "" } = {}) {
  const outfile = join(folder, "holder.mjs");
  const contents = `
    import { ProcessScope } from "./scope.js";
    import { startShell } from "./shell.js";
    ${first}
    const scope = new ProcessScope();
    const options = { cwd: ${JSON.stringify(folder)}, env: { PATH: process.env.PATH }, onOutput() {} };
    await (await startShell(scope, ${JSON.stringify(START_HIDERS)}, options)).exited;
    ${afterwards}`;
  const resolveDir = join(import.meta.dirname, "../../src/process");
  buildSync({ stdin: { contents, resolveDir }, bundle: true, platform: "node", format: "esm", outfile });
  return outfile;
}

describe("closing a scope", () => {
  it("resolves only once every process is gone, however it hides", async () => {
    const [scope, folder] = [openScope(), tempFolder()];
    await (await start(scope, START_HIDERS, folder)).exited;
    const pids = await hiderPids(folder);
    expect(pids.every(isAlive)).toBe(true);
    await scope.close();
    expect(pids.filter(isAlive)).toEqual([]);
  });

  it("lets a process clean up first, even if this thread is held up for longer than the grace", async () => {
    const [scope, folder] = [openScope(), tempFolder()];
    await start(scope, "trap ': > cleaned; exit' TERM; sleep 120 & echo $$ > pid; wait", folder);
    await pidIn(folder, "pid");
    const closing = scope.close();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
    // The clock then stands still, so the grace lasts however long the process waits for its turn.
    const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
    await vi.waitUntil(() => existsSync(join(folder, "cleaned")), PATIENTLY).finally(() => clock.mockRestore());
    await closing;
  });

  it("leaves the processes of other scopes alone", async () => {
    const [closed, kept, folder] = [openScope(), openScope(), tempFolder()];
    await start(closed, "true", folder);
    await start(kept, START_HIDERS, folder);
    const pids = await hiderPids(folder);
    await closed.close();
    expect(pids.every(isAlive)).toBe(true);
  });

  it("refuses to start anything afterwards", async () => {
    const scope = openScope();
    await scope.close();
    await expect(start(scope, "true", tempFolder())).rejects.toThrow("no more processes");
  });

  it("lets the program end by itself", async () => {
    const holder = spawn(process.execPath, [buildHolder(tempFolder(), { afterwards: "await scope.close();" })], {
      stdio: "ignore",
    });
    onTestFinished(() => void holder.kill("SIGKILL"));
    expect(await once(holder, "exit")).toEqual([0, null]);
  });
});

describe("a scope that is never closed", () => {
  const untold = 'import { watcher } from "./watcher.js"; watcher.watch = () => {};';

  it.each([["at work", ""], ...(onLinux ? [["before it has told the watcher of a group", untold]] : [])])(
    "leaves nothing when its process gets SIGKILL %s",
    async (_when, first) => {
      const folder = tempFolder();
      const holder = spawn(process.execPath, [buildHolder(folder, { first })], { stdio: "ignore" });
      onTestFinished(() => void holder.kill("SIGKILL"));
      const pids = await hiderPids(folder);
      holder.kill("SIGKILL");
      await vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), PATIENTLY);
    },
  );

  it("leaves nothing when its thread is terminated", async () => {
    const folder = tempFolder();
    const worker = new Worker(buildHolder(folder));
    const pids = await hiderPids(folder).finally(() => worker.terminate());
    await vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), PATIENTLY);
  });
});

it("stops one command and spares the scope's others", async () => {
  const [scope, first, second] = [openScope(), tempFolder(), tempFolder()];
  const stopped = await start(scope, START_HIDERS, first);
  await start(scope, START_HIDERS, second);
  const [stoppedPids, sparedPids] = [await hiderPids(first), await hiderPids(second)];
  await stopped.stop();
  expect(stoppedPids.filter(isAlive)).toEqual([]);
  expect(sparedPids.every(isAlive)).toBe(true);
});

it("says so when the working folder is gone", async () => {
  await expect(start(openScope(), "true", join(tempFolder(), "gone"))).rejects.toThrow("no longer exists");
});

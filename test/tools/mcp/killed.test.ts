import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, it, onTestFinished, vi } from "vitest";
import { tempFolder } from "../../support/folders.js";
import { isAlive } from "../../support/processes.js";

const HOST = `
import { parseHooks } from "./policy/hooks/config.js";
import { HookRunner } from "./policy/hooks/runner.js";
import { connectMcp } from "./tools/mcp/connect.js";

const options = { cwd: process.cwd(), projectDir: process.cwd(), env: process.env, signal: new AbortController().signal };
const linger = (name) => "trap '' TERM; sleep 600 & echo $! > " + name + "; wait";
const { hooks } = parseHooks({ Stop: [{ hooks: [{ type: "command", command: linger("hook") }] }] }, { origin: String });
new HookRunner(hooks, options).run({ hook_event_name: "Stop", cwd: options.cwd }, options.signal);
connectMcp({ m: { type: "stdio", command: "sh", args: ["-c", linger("server")], env: {} } }, options);
`;

it("leaves no server and no hook running after SIGKILL", async () => {
  const cwd = tempFolder();
  const outfile = join(cwd, "host.cjs");
  const stdin = { contents: HOST, resolveDir: join(import.meta.dirname, "../../../src") };
  await build({ stdin, outfile, bundle: true, platform: "node", logLevel: "error" });
  const host = spawn(process.execPath, [outfile], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd },
    stdio: "inherit",
  });
  onTestFinished(() => void host.kill("SIGKILL"));

  const pidIn = (file: string) => vi.waitUntil(() => existsSync(file) && Number(readFileSync(file, "utf8")), 20_000);
  const pids = await Promise.all(["hook", "server"].map((name) => pidIn(join(cwd, name))));
  expect(pids.map(isAlive)).toEqual([true, true]);
  host.kill("SIGKILL");
  await vi.waitUntil(() => !pids.some(isAlive), 30_000);
});

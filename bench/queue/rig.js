// A repository, a scripted model and workers, on which jobs run through the built command or library.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startScriptedServer } from "brood/testing";
import { range } from "../content.js";
import { CLI } from "../contenders.js";
import { argsOf } from "../features/ways.js";
import { measureNode, refuseIfAny } from "../trial.js";
import { Player, pathOf, writeRepository } from "./job.js";

async function startWorker(home, env, flags) {
  const worker = spawn(process.execPath, [CLI, "worker", "--allow", "Bash", ...flags], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(worker, "exit");
  process.on("exit", () => worker.kill("SIGKILL")).setMaxListeners(0);
  let log = "";
  await new Promise((resolve, reject) => {
    worker.stderr.on("data", (text) => (log += text).includes("is ready") && resolve());
    exited.then(() => reject(new Error(`A worker ended: ${log}`)), reject);
  });
  return () => (worker.kill(), exited);
}

/**
 * `use` gets a function that runs a job and throws unless all its work was done, and the repository's folder.
 * @param {{ queue: string, workers: number, slots: number, files: number }} fleet
 */
export async function withRig({ queue, workers, slots, files }, use) {
  const scratch = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const newFolder = () => mkdtempSync(join(scratch, "folder-"));
  const project = newFolder();
  const server = await startScriptedServer({ script: () => "", keepRequests: false });
  const env = { ...server.env, BROOD_QUEUE: queue };
  const stops = [];

  /** @param {import("./job.js").Job} job */
  async function run(job, { way = "command", ...options } = {}) {
    const home = newFolder();
    const usage = join(home, "usage");
    const probe = new URL(`probe.js?${new URLSearchParams({ to: usage })}`, import.meta.url);
    const player = new Player(job);
    server.script = player.script;
    const mayWrite = job.mayWrite || job.calls.some((name) => name !== "Read");
    const mode = mayWrite
      ? { permissionMode: "acceptEdits", isolation: "worktree", allow: ["Bash"] }
      : { permissionMode: "plan" };
    const map = { call: "map", prompt: "Work on {item}", items: range(job.children).map(pathOf) };
    const limits = { concurrency: workers * slots, maxTurns: 1000 };
    const args = [`--import=${probe}`, ...argsOf(way, { ...map, ...limits, ...mode, queue, ...options }, home)];

    const startedAt = performance.timeOrigin + performance.now();
    const { figures, exitCode, stdout, stderr } = await measureNode(args, { project, home, nodeFlags: [], env });
    const problems = exitCode === 0 ? player.problemsIn(project, JSON.parse(stdout)) : [stderr.slice(-1000)];
    refuseIfAny([...problems, ...server.invalid], { name: "brood" }, { name: JSON.stringify(job) });
    return {
      ...JSON.parse(readFileSync(usage, "utf8")),
      wallSeconds: figures.wallSeconds,
      allCpuMs: figures.cpuSeconds * 1000,
      secondsToFirstRequest: (player.firstAskedAt - startedAt) / 1000,
      gapsMs: player.gapsMs,
    };
  }

  try {
    writeRepository(project, files);
    for (const _ of range(workers)) stops.push(await startWorker(newFolder(), env, ["--concurrency", String(slots)]));
    return await use(run, project);
  } finally {
    await Promise.all(stops.map((stop) => stop()));
    await server.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}

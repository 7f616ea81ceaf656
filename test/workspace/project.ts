import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { WorkspaceState, type WorkspaceStep, workspaceRecordSchema } from "../../src/transcript/workspace-records.js";
import { Isolation, type IsolationOptions, type LandOptions } from "../../src/workspace/isolation.js";
import { tempFolder } from "../support/folders.js";

type Files = Record<string, string | Uint8Array>;

const env = { PATH: process.env.PATH ?? "", HOME: process.env.HOME ?? "", GIT_CONFIG_NOSYSTEM: "1" };

export function git(cwd: string, ...args: string[]) {
  const settings = ["user.name=Ada", "user.email=ada@example.com", "protocol.file.allow=always"];
  const all = [...settings.flatMap((setting) => ["-c", setting]), ...args];
  return execFileSync("git", all, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

export function write(root: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

export function read(root: string, name: string) {
  return existsSync(join(root, name)) ? readFileSync(join(root, name), "utf8") : undefined;
}

/** Numbered lines, some of them replaced. */
export function lines(replaced: Record<number, string> = {}, count = 20) {
  return Array.from({ length: count }, (_, index) => `${replaced[index] ?? `line ${index}`}\n`).join("");
}

/** The mode and bytes of everything in a folder but git's own files. */
export function everyByte(root: string, folder = ""): Record<string, string> {
  const found: Record<string, string> = {};
  const at = (path: string) => Buffer.from(`${root}/${path}`, "latin1");
  for (const name of readdirSync(at(folder), "latin1").filter((name) => name !== ".git")) {
    const path = folder + name;
    const stats = lstatSync(at(path));
    const content = stats.isFile() ? readFileSync(at(path), "hex") : stats.isDirectory() ? "" : readlinkSync(at(path));
    found[path] = `${stats.mode.toString(8)} ${content}`;
    if (stats.isDirectory()) Object.assign(found, everyByte(root, `${path}/`));
  }
  return found;
}

export function gitState(root: string) {
  const refs = git(root, "for-each-ref").split("\n");
  return {
    refs: refs.filter((line) => !/refs\/(heads\/)?brood/.test(line)),
    files: ["HEAD", "index", "config", "logs/HEAD"].map((name) => readFileSync(join(root, ".git", name), "hex")),
  };
}

export function repository(files: Files) {
  const root = tempFolder(files);
  git(root, "init", "-q", "-b", "main", "--template=");
  git(root, "add", "-A");
  git(root, "commit", "-q", "--allow-empty", "-m", "Start");
  return root;
}

/** A run in `cwd`. `start` replays the steps so far into a new process's worth of state. */
export function runIn(cwd: string, settings: Partial<IsolationOptions> = {}) {
  const runDir = settings.runDir ?? tempFolder();
  const steps: WorkspaceStep[] = [];
  const warnings: string[] = [];

  /** `dies` stops the process at a step: before it is stored, or just after. */
  function options(dies?: (step: WorkspaceStep) => "before" | "after" | undefined): IsolationOptions {
    const state = new WorkspaceState();
    for (const step of steps) state.apply(step);
    const record = (step: WorkspaceStep) => {
      const death = dies?.(step);
      const line = JSON.stringify({ n: steps.length, at: 0, type: "workspace", step });
      if (death !== "before") steps.push(workspaceRecordSchema.parse(JSON.parse(line)).step);
      state.apply(step);
      return death === undefined;
    };
    const warn = (message: string) => void warnings.push(message);
    const fixed = { cwd, runDir, runId: "r1", verifyTimeoutMs: 30_000 };
    return { ...fixed, state, record, warn, ...settings, env: { ...env, ...settings.env } };
  }

  function start(dies?: Parameters<typeof options>[0]) {
    const isolation = new Isolation(options(dies));
    onTestFinished(() => isolation.close());
    const land = (agent: string, verify: string[] = [], more: Partial<LandOptions> = {}) =>
      isolation.land(agent, { verify, message: `Work of ${agent}`, signal: new AbortController().signal, ...more });
    /** Enters a copy and writes files in it. */
    const edit = async (agent: string, files: Files = {}, parent?: string) => {
      const { root } = await isolation.enter(agent, parent);
      write(root, files);
      return root;
    };
    const finish = async (agent: string, files: Files, verify: string[] = []) => {
      await edit(agent, files);
      const result = await land(agent, verify);
      await isolation.leave(agent);
      return result;
    };
    return { isolation, land, edit, finish };
  }

  return { runDir, steps, warnings, options, start };
}

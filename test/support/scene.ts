import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { map, type RunEvent, type RunResult, run } from "brood";
import { type ScriptedRequest, type ScriptedServerOptions, startScriptedServer } from "brood/testing";
import { expect, onTestFinished } from "vitest";
import { tempFolder } from "./folders.js";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

interface SceneOptions extends Omit<ScriptedServerOptions, "script"> {
  files?: Record<string, string | Uint8Array>;
}

interface CommandOptions {
  env?: Record<string, string | undefined>;
  input?: string;
}

/** A scripted server, a working folder and a home for one test, which fails if any request was invalid. */
export async function scene(script: ScriptedServerOptions["script"], { files, ...serverOptions }: SceneOptions = {}) {
  const server = await startScriptedServer({ script, ...serverOptions });
  const cwd = tempFolder(files);
  const home = tempFolder();
  onTestFinished(async () => {
    await server.close();
    expect(server.invalid).toEqual([]);
  });
  const options = { cwd, home, apiKey: server.apiKey, baseURL: server.url, retryDelay: 0.002 };

  /** Starts the built command, with nothing of this process's environment but its PATH. */
  function start(args: string[], { env, input = "" }: CommandOptions = {}) {
    const variables = { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, ...server.env, ...env };
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: variables });
    // Its folders are removed next, which fails if it still writes to them.
    onTestFinished(async () => {
      if (child.kill("SIGKILL")) await once(child, "exit");
    });
    child.stdin.on("error", () => undefined).end(input);
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
    const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
      child.on("close", (code) => resolve({ code, ...output })),
    );
    return { child, output, done };
  }

  return {
    server,
    cwd,
    home,
    options,
    start,
    command: (args: string[], more?: CommandOptions) => start(args, more).done,
    run: (more: Partial<Parameters<typeof run>[0]> = {}) => run({ prompt: "lead", ...options, ...more }),
    map: (more: Partial<Parameters<typeof map>[0]>) => map({ prompt: "do {item}", ...options, ...more }),
    /** The requests of the agents whose brief, or item, is `name`. */
    requestsOf: (name: string) => server.requests.filter(({ prompt, item }) => prompt === name || item === name),
  };
}

export function task(prompt: string, more: Record<string, unknown> = {}) {
  return { name: "Task", input: { description: prompt.slice(0, 30), prompt, ...more } };
}

/** A script for a parent that makes `calls`, and then answers with their results. */
export function delegating(...calls: { name: string; input: Record<string, unknown> }[]) {
  return ({ turn, results }: ScriptedRequest) => (turn === 0 ? { calls } : results.map(({ text }) => text).join("\n"));
}

export async function collect(job: AsyncIterable<RunEvent> & { result: Promise<RunResult> }) {
  const events: RunEvent[] = [];
  for await (const event of job) events.push(event);
  const of = <Type extends RunEvent["type"]>(type: Type) =>
    events.filter((event): event is Extract<RunEvent, { type: Type }> => event.type === type);
  return { events, of, result: await job.result };
}

export function statuses({ agents }: RunResult) {
  return agents.slice(1).map(({ status }) => status);
}

/** The records of a JSONL file, every line of which must parse. */
export function recordsOf(path: string | null | undefined) {
  return readFileSync(path as string, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Waits for something that must happen, for as long as a loaded machine may need. */
export function until(condition: () => unknown) {
  return expect.poll(() => Boolean(condition()), { timeout: 30_000, interval: 10 }).toBe(true);
}

/** A promise and what resolves it, for a script that holds a reply back. */
export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

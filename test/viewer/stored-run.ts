import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { exportRun, redo, run, startViewer, undo } from "brood";
import { call, type ScriptedRequest, startScriptedServer } from "brood/testing";
import { CLI, delegating, task } from "../support/scene.js";

const numbered = (count: number, line: (number: number) => string) =>
  Array.from({ length: count }, (_, at) => `${line(at + 1)}\n`).join("");

const LONG = numbered(1500, (number) => `a long file has line ${number}`);
const FILES = {
  "hay.txt": numbered(600, (number) =>
    number % 150 === 0 && number > 150 ? `the needle ${number}` : `straw ${number}`,
  ),
  "small.txt": "one\ntwo\nthree\n",
  "long.txt": LONG,
};

export const PROSE = [
  "See __init__.py and src/**/*.js, where 2*3*4 is **the hidden** sum.",
  "| Sign | Means |\n|---|---|\n| `a || b` | or |\n| x || y | either |",
].join("\n\n");

const STEPS: Record<string, ReturnType<typeof call>[]> = {
  reader: [
    call("Read", { file_path: "hay.txt" }),
    call("Bash", { command: "seq 150000; echo buried-$((6*7)); seq 150000; echo FINAL-$((1+1))" }),
  ],
  editor: [
    call("Read", { file_path: "small.txt" }),
    call("Write", { file_path: "small.txt", content: "one\n2\nthree\n" }),
    call("Read", { file_path: "long.txt" }),
    call("Edit", { file_path: "long.txt", old_string: LONG, new_string: LONG.replace("line 1400\n", "LINE 1400\n") }),
  ],
  regretted: [call("Write", { file_path: "regret.txt", content: "no\n" })],
};

function script(request: ScriptedRequest) {
  const { prompt, turn } = request;
  const children = ["reader", "editor", "middle", "redone", "regretted", "refuser"];
  if (prompt === "lead") return turn === 0 ? { calls: children.map((name) => task(name)) } : "All done.";
  if (prompt === "middle") return turn === 0 ? delegating(task("broken"))(request) : "Mine is done.";
  if (prompt === "broken") return { error: { status: 400, message: "REJECTED-BY-API" } };
  if (prompt === "refuser") return { text: "No.", stopReason: "refusal" };
  if (prompt === "redone") return "The earlier-words.";
  if (prompt === "again") return "The later-words.";
  const step = STEPS[prompt]?.[turn];
  return step ? { calls: [step] } : prompt === "reader" ? PROSE : "Done.";
}

/** One run with long results, edits, failures, a redo and an undo, in a viewer and an export, for many tests to read. */
export async function storedRun() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "brood-test-")));
  const [cwd, home, file] = ["work", "home", "run.html"].map((name) => join(root, name)) as [string, string, string];
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  const server = await startScriptedServer({ script });
  const options = { cwd, home, apiKey: server.apiKey, baseURL: server.url };
  const { session_id: id } = await run({ prompt: "lead", permissionMode: "bypassPermissions", ...options }).result;
  await redo(id, ["4"], { ...options, prompt: "again" }).result;
  await undo(id, ["5"], options);
  await server.close();
  await exportRun(id, file, { home });
  const viewer = await startViewer({ home, port: 0 });
  const [address, token] = viewer.url.split(/#.*token=/);
  return {
    id,
    viewer,
    /** The address of a place in the run. */
    at: (kind: string, route = "") =>
      kind === "export"
        ? `${pathToFileURL(file).href}#/runs/${id}${route}`
        : `${address}#/runs/${id}${route}${route.includes("?") ? "&" : "?"}token=${token}`,
    command: (...args: string[]) =>
      promisify(execFile)(process.execPath, [CLI, ...args], { cwd, env: { HOME: home, BROOD_HOME: home } }),
    async close() {
      await viewer.close();
      rmSync(root, { recursive: true, force: true });
    },
  };
}

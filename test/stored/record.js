// Records runs with a release of brood, for the tests to open with every later one:
//   node test/stored/record.js BUILT_CHECKOUT test/stored/format-N.json.gz
// format-1.json.gz is of commit a785873. A recording is never made again: a new format gets a new one beside it.
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { commitAll, write } from "../support/repository.js";

const [checkout, output] = process.argv.slice(2).map((path) => resolve(path));
const root = realpathSync(mkdtempSync(join(tmpdir(), "brood-recording-")));
const [cwd, home] = [join(root, "project"), join(root, "home")];
for (const name of Object.keys(process.env)) if (name !== "PATH") delete process.env[name];
process.env.HOME = home;
const brood = await import(join(checkout, "dist/index.js"));
const { startScriptedServer } = await import(join(checkout, "dist/testing.js"));

write(cwd, { "merged.txt": "old\n", "refused.txt": "old\n", "paused.txt": "old\n", "notes.txt": "committed\n" });
commitAll(cwd);
process.chdir(cwd);
write(cwd, { "notes.txt": "not committed\n" });

const calling = (name, input) => ({ calls: [{ name, input }] });
const editing = (file_path, content) => [calling("Read", { file_path }), calling("Write", { file_path, content })];
const HANG = { fault: "hang" };
const parts = {
  refactor: [calling("Task", { description: "Edit", prompt: "Edit {item}", items: ["merged", "refused", "paused"] })],
  merged: editing("merged.txt", "new\n"),
  refused: editing("refused.txt", "broken\n"),
  paused: [...editing("paused.txt", "half\n"), HANG],
  stopped: [HANG],
  slow: [HANG],
  endless: Array(2).fill(calling("Read", { file_path: "notes.txt" })),
  unwilling: [{ text: "No.", stopReason: "refusal" }],
  rejected: [{ error: { status: 400, message: "malformed" } }],
  asking: [calling("Bash", { command: "touch x" })],
  hooked: [calling("Glob", { pattern: "*" })],
  wrong: ["no"],
  locked: [{ error: { status: 401 } }],
};
let onHang = () => {};
const server = await startScriptedServer({
  script({ item, prompt, turn }) {
    const reply = parts[item ?? prompt]?.[turn] ?? "right";
    if (reply === HANG) onHang(item);
    return reply;
  },
});
const options = { cwd, home, apiKey: server.apiKey, baseURL: server.url, concurrency: 1 };
const runs = {};
async function keep(name, job, hanging) {
  onHang = (item) => hanging?.(job, item);
  runs[name] = (await job.result).session_id;
}

const isolated = { verify: "! grep -q broken *.txt", permissionMode: "acceptEdits", mergeAttempts: 1 };
await keep("refactor", brood.run({ ...options, ...isolated, prompt: "refactor" }), (job) => job.stop());
const items = ["stopped", "slow", "endless", "unwilling", "rejected", "asking"];
await keep(
  "endings",
  brood.map({ ...options, prompt: "Do {item}", items, childTimeout: 2, maxTurns: 2, canUseTool: () => "deny" }),
  (job, item) => item === "stopped" && job.stop(item),
);
await keep("dollars", brood.run({ ...options, prompt: "dear", maxBudgetUsd: 0.001 }));
await keep("tokens", brood.run({ ...options, prompt: "long", maxBudgetTokens: 100 }));
await keep("schema", brood.run({ ...options, prompt: "unfit", jsonSchema: { type: "object" } }));
await keep("key", brood.run({ ...options, prompt: "locked" }));
const cases = ["right", "wrong", "rejected", "hooked", "homeless"].map((id) => ({
  id,
  prompt: id,
  target: "right",
  ...(id === "homeless" && { setup: "false" }),
}));
write(root, { "suite.json": JSON.stringify({ cases }) });
const hooks = { PreToolUse: [{ hooks: [() => ({ continue: false, stopReason: "enough" })] }] };
await keep("suite", brood.runSuite({ ...options, suite: join(root, "suite.json"), hooks }));
await server.close();

/** A folder is null. A file is its bytes as Latin-1, with a mark in place of the folder that it was recorded in. */
const files = {};
for (const path of readdirSync(root, { recursive: true, encoding: "utf8" }).sort()) {
  if (/\/(brood\.log|lock\.\d+)$/.test(path)) continue;
  const isFolder = statSync(join(root, path)).isDirectory();
  files[path] = isFolder ? null : readFileSync(join(root, path), "latin1").replaceAll(root, "{{root}}");
}
writeFileSync(output, gzipSync(JSON.stringify({ runs, files }), { level: 9 }));
rmSync(root, { recursive: true });

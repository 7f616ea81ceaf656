// Runs the same cases through brood, Inspect and promptfoo, in turn, and compares their CPU time and peak memory.
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { measure } from "../measure.js";
import { FIGURES } from "../results.js";
import { judge } from "../verdict.js";

const CASES = 2000;
const CONCURRENCY = 64;
/** For older ones promptfoo sends a temperature, which the scripted server refuses. */
const MODEL = "claude-fable-5-2";
const GOALS = { cpuSeconds: 0.15, peakMiB: 0.33 };
const INSPECT = ["inspect-ai==0.3.299", "anthropic==2.25.0"];
const PROMPTFOO = "promptfoo@0.121.20";
const TIME_LIMIT_SECONDS = 1800;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { values: flags } = parseArgs({
  options: {
    runs: { type: "string", default: "3" },
    only: { type: "string", multiple: true },
    peers: { type: "string", default: here("node_modules/.peers") },
  },
});
const peers = resolve(flags.peers);
const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });
const jsonLines = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
const rows = Array.from({ length: CASES }, (_, n) => ({ input: `Say ${n}`, target: String(n) }));

const INSPECT_TASK = `from inspect_ai import eval, Task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match
task = Task(dataset=json_dataset("cases.jsonl"), scorer=match(numeric=True))
[log] = eval(task, model="anthropic/${MODEL}", max_connections=${CONCURRENCY}, display="none")
print(round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples))
`;

/** Each keeps its own record of the run, as it does by default. `passedIn` reads how many cases it passed. */
const CONTENDERS = {
  brood: {
    files: { "cases.jsonl": jsonLines(rows) },
    command: [process.execPath, here("../../dist/cli.js"), "suite", "run", "cases.jsonl"].concat([
      "--model",
      MODEL,
      "--concurrency",
      `${CONCURRENCY}`,
      "--max-budget-usd",
      "10000",
    ]),
    passedIn: (stdout) => /(\d+) passed/.exec(stdout)?.[1],
  },
  Inspect: {
    install: () => {
      run("python3", "-m", "venv", join(peers, "inspect"));
      run(join(peers, "inspect/bin/pip"), "install", "--quiet", "--disable-pip-version-check", ...INSPECT);
    },
    installed: "inspect/bin/inspect",
    files: { "cases.jsonl": jsonLines(rows), "task.py": INSPECT_TASK },
    command: [join(peers, "inspect/bin/python"), "task.py"],
    passedIn: (stdout) => stdout.trim(),
  },
  promptfoo: {
    install: () =>
      run(
        "npm",
        "install",
        `--prefix=${join(peers, "promptfoo")}`,
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        PROMPTFOO,
      ),
    installed: "promptfoo/node_modules/promptfoo",
    files: {
      "tests.jsonl": jsonLines(
        rows.map(({ input, target }) => ({ vars: { input }, assert: [{ type: "contains", value: target }] })),
      ),
      "promptfooconfig.json": JSON.stringify({
        prompts: ["{{input}}"],
        providers: [`anthropic:messages:${MODEL}`],
        tests: "file://tests.jsonl",
      }),
    },
    command: [process.execPath, join(peers, "promptfoo/node_modules/promptfoo/dist/src/entrypoint.js"), "eval"].concat([
      "--no-cache",
      "--no-table",
      "--no-progress-bar",
      "--max-concurrency",
      `${CONCURRENCY}`,
    ]),
    env: { PROMPTFOO_DISABLE_TELEMETRY: "1", PROMPTFOO_DISABLE_UPDATE: "1", PROMPTFOO_DISABLE_SHARING: "1" },
    passedIn: (stdout) => /([\d,]+) passed/.exec(stdout)?.[1].replace(",", ""),
  },
};

async function trial(name, { files, command, env, passedIn }) {
  const home = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const server = fork(here("server.js"), { env: {}, execArgv: [] });
  try {
    const [address] = await once(server, "message");
    for (const [file, content] of Object.entries(files)) writeFileSync(join(home, file), content);
    // With its telemetry off, promptfoo still reports that it is off. So all else goes to the server, which refuses it.
    const proxy = {
      HTTP_PROXY: address.ANTHROPIC_BASE_URL,
      HTTPS_PROXY: address.ANTHROPIC_BASE_URL,
      NO_PROXY: "127.0.0.1",
    };
    const place = { cwd: home, env: { PATH: process.env.PATH, HOME: home, ...address, ...proxy, ...env } };
    const { figures, stdout, stderr } = await measure(command, place, TIME_LIMIT_SECONDS);
    if (Number(passedIn(stdout)) !== CASES)
      throw new Error(`${name} did not pass all ${CASES} cases: ${stdout.slice(-1000)} ${stderr.slice(-1000)}`);
    return figures;
  } finally {
    server.kill();
    rmSync(home, { recursive: true, force: true });
  }
}

const chosen = Object.entries(CONTENDERS).filter(([name]) => !flags.only || flags.only.includes(name));
for (const [, { install, installed }] of chosen) {
  if (!install || existsSync(join(peers, installed))) continue;
  mkdirSync(peers, { recursive: true });
  install();
}
const trials = new Map(chosen.map(([name]) => [name, []]));
for (let round = 0; round < Number(flags.runs); round++)
  for (const [name, contender] of chosen) trials.get(name).push(await trial(name, contender));

const median = (name, figure) => {
  const all = trials
    .get(name)
    .map((figures) => figures[figure])
    .sort((a, b) => a - b);
  return all[Math.floor(all.length / 2)];
};
console.log(`${CASES} cases, ${CONCURRENCY} at once, on Node ${process.versions.node}; medians of ${flags.runs}`);
for (const name of trials.keys())
  console.log(`${name}: ${median(name, "cpuSeconds").toFixed(1)} s of CPU, ${Math.round(median(name, "peakMiB"))} MiB`);
const others = [...trials.keys()].filter((name) => name !== "brood");
for (const [figure, goal] of trials.has("brood") && others.length > 0 ? Object.entries(GOALS) : []) {
  const ratio = median("brood", figure) / Math.min(...others.map((name) => median(name, figure)));
  judge(`${FIGURES[figure].label} / the leaner peer's`, ratio, goal);
}

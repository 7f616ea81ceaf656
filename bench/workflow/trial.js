import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CLI } from "../contenders.js";
import { measureNode } from "../trial.js";
import { SHAPES } from "./scripts.js";

const CONCURRENCY = 16;
const TIME_LIMIT_SECONDS = 1800;

/** The arguments for Node. Claude Code needs none to `mend`, as its parent resumes the script in the same session. */
const CONTENDERS = {
  brood: {
    start: ({ scriptPath, items }) => [
      CLI,
      "workflow",
      scriptPath,
      `--args=${JSON.stringify({ items })}`,
      `--concurrency=${CONCURRENCY}`,
      "--max-agents=100000",
      "--max-budget-usd=1000000",
    ],
    mend: [CLI, "resume"],
  },
  "Claude Code": {
    start: () => [
      fileURLToPath(new URL("../peers/claude-workflow.js", import.meta.url)),
      JSON.stringify({ prompt: "Run the workflow.", concurrency: CONCURRENCY }),
    ],
  },
};

/**
 * Runs a script to its full result, in a fresh home against a fresh server. Throws unless all the work was done.
 * With `failing`, only the requests that mend that step are counted.
 * @param {keyof typeof CONTENDERS} contender
 * @param {{ shape: keyof typeof SHAPES, items: number, failing?: string, nodeFlags?: string[] }} job
 * @returns {Promise<import("../measure.js").Figures & { agentRequests: number }>}
 */
export async function runTrial(contender, { shape, items, failing, nodeFlags = [] }) {
  const home = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const project = join(home, "project");
  const job = { scriptPath: join(project, "script.js"), items, failing };
  const server = fork(new URL("server.js", import.meta.url), [JSON.stringify(job)], { env: {}, execArgv: [] });
  try {
    mkdirSync(project);
    writeFileSync(job.scriptPath, SHAPES[shape].source);
    const [env] = await once(server, "message");
    const place = { project, home, nodeFlags, env: { ...env, TMPDIR: home }, timeLimitSeconds: TIME_LIMIT_SECONDS };
    const ask = async (message) => {
      server.send(message);
      return (await once(server, "message"))[0];
    };
    const { start, mend } = CONTENDERS[contender];
    let last = await measureNode(start(job), place);
    if (failing && mend) {
      await ask("mend");
      last = await measureNode(mend, place);
    }
    const { agentRequests, problems } = await ask("audit");
    if (last.stdout.trim() !== `${items} items are done`)
      problems.push(`It printed: ${last.stdout.slice(0, 1000)} ${last.stderr.slice(-1000)}`);
    if (!failing && agentRequests !== items * SHAPES[shape].stages) problems.push(`It sent ${agentRequests} requests.`);
    if (problems.length > 0)
      throw new Error([`${contender} did not do all the work of ${shape}:`, ...problems.slice(0, 5)].join("\n  "));
    return { ...last.figures, agentRequests };
  } finally {
    server.kill();
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

// Short jobs on a real model, hosted or local. They try what a scripted server cannot prove: that the server takes brood's
// requests, that the model can follow its prompts, and that each ending is truly reported. CONTRIBUTING.md has the options.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { UsageError } from "brood";
import { commitAll, write } from "../support/repository.js";
import { FILES, JOBS, Miss } from "./jobs.js";

const MAX_USD = 1;
const MAX_TOKENS_A_JOB = 500_000;
/** Endings that are no doing of the model's. */
const FAULTS = ["request_failed", "internal_error", "thread_lost", "workspace"];

const { values: flags, positionals: wanted } = parseArgs({
  options: { model: { type: "string" }, weak: { type: "boolean" } },
  allowPositionals: true,
});
/** The model's own limit is set too, or each reply that rambles would double the next one's. */
const WEAK = { maxTurns: 5, maxOutputTokens: 150, models: { [flags.model]: { maxOutputTokens: 150 } } };
const nameOf = (title) => title.split(":")[0];
const names = Object.keys(JOBS).map(nameOf);
const unknown = wanted.find((name) => !names.includes(name));
if (unknown) {
  console.error(`There is no job named ${unknown}. The jobs: ${names.join(", ")}.`);
  process.exit(2);
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "brood-live-")));
const home = join(scratch, "home");
/** What each run has cost, or may have. A resume's figure takes the place of its run's. */
const costs = new Map();
const spent = () => [...costs.values()].reduce((sum, usd) => sum + usd, 0);

/** Runs a job on what is left of the cap. `tools` are those that it needs, which are all that a weak model gets. */
async function finish(cwd, start, tools, options) {
  const job = start({
    cwd,
    home,
    ...(flags.model ? { model: flags.model } : { model: "sonnet", childModel: "haiku", effort: "low" }),
    ...(flags.weak ? WEAK : { maxOutputTokens: 4000, maxTurns: 20 }),
    ...((flags.weak || options.contextWindow) && { builtinTools: tools }),
    maxBudgetUsd: MAX_USD - spent(),
    maxBudgetTokens: MAX_TOKENS_A_JOB,
    waitOutage: 60,
    ...options,
  });
  const events = [];
  for await (const event of job) events.push(event);
  const result = await job.result;
  costs.set(result.session_id, (result.total_cost_usd ?? 0) + (result.unconfirmed_usd ?? 0));
  assert.notEqual(result.status, "paused", `It paused: ${result.errors?.join(" ")}`);
  for (const { type, cause, error } of events) assert.ok(type !== "agent_end" || !FAULTS.includes(cause), error);
  return { ...result, events };
}

console.log(`This spends at most $${MAX_USD}. A model with no known price gets ${MAX_TOKENS_A_JOB} tokens a job.`);
for (const [title, job] of Object.entries(JOBS)) {
  if (wanted.length > 0 && !wanted.includes(nameOf(title))) continue;
  const cwd = mkdtempSync(join(scratch, "project-"));
  write(cwd, FILES);
  commitAll(cwd);
  try {
    await job(finish.bind(undefined, cwd), cwd);
    console.log(`ok      ${title}`);
  } catch (error) {
    const isExcused = flags.weak && error instanceof Miss;
    console.log(`${isExcused ? "missed" : "FAILED"}  ${title}\n        ${error.message}`);
    if (!isExcused) process.exitCode = 1;
    // A missing or refused key would fail every job alike.
    if (error instanceof UsageError) break;
  }
}
console.log(`It cost $${spent().toFixed(4)}. To look at the runs: BROOD_HOME=${home} brood runs`);

// A short check against the real API, for anyone with a key. It tries what a scripted server cannot prove: that the API
// takes brood's requests, and that real models follow its prompts.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { map, resume, run, UsageError } from "brood";
import { commitAll, read, write } from "../support/repository.js";

const MAX_USD = 1;
const PAGES = 6;

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "brood-live-")));
const cwd = join(scratch, "project");
const home = join(scratch, "home");
const [first, second, ...onPages] = Array.from({ length: 2 + PAGES }, () => String(randomInt(100_000, 1_000_000)));
const filler = "This line is only here to take up room in the context window.\n".repeat(120);
mkdirSync(cwd);
write(cwd, {
  "a.txt": `The code is ${first}.\n`,
  "b.txt": `The code is ${second}.\n`,
  ...Object.fromEntries(onPages.map((code, page) => [`page-${page + 1}.txt`, `${filler}The code is ${code}.\n`])),
});
commitAll(cwd);

/** What each run has cost, or may have. A resume's figure takes the place of its run's. */
const costs = new Map();
const spent = () => [...costs.values()].reduce((sum, usd) => sum + usd, 0);

/** Runs a job on what is left of the cap. It must complete with no request refused. */
async function complete(start, resumed) {
  const maxBudgetUsd = MAX_USD - spent() + (costs.get(resumed) ?? 0);
  const models = { model: "sonnet", childModel: "haiku", effort: "low", maxOutputTokens: 4000 };
  const job = start({ cwd, home, ...models, maxBudgetUsd, maxTurns: 20, waitOutage: 60 });
  const events = [];
  for await (const event of job) events.push(event);
  const result = await job.result;
  costs.set(result.session_id, result.total_cost_usd + result.unconfirmed_usd);
  assert.equal(result.status, "completed", `It ended as ${result.status}: ${result.errors?.join(" ")}`);
  return { result, events };
}

let delegated;
const CHECKS = {
  async "a parent delegates, and its children read files"() {
    const prompt =
      "Use Task to have one child each read a.txt and b.txt. Read nothing yourself. Answer with both codes.";
    delegated = (await complete((options) => run({ ...options, prompt }))).result;
    assert.ok(delegated.agents.length >= 3, "The parent did not start two children.");
    for (const code of [first, second]) assert.ok(delegated.result.includes(code), `The answer lacks ${code}.`);
  },

  async "a follow-up sends the history again, and reads it from the cache"() {
    assert.ok(delegated, "It needs the run of the check before.");
    const { session_id: id, usage } = delegated;
    const prompt = "Which code was in b.txt? Use no tool.";
    const { result } = await complete((options) => resume(id, { ...options, prompt }), id);
    assert.ok(result.result.includes(second), `The answer lacks ${second}.`);
    assert.ok(result.usage.cache_read_input_tokens > usage.cache_read_input_tokens, "Nothing came from the cache.");
  },

  async "children edit copies, pass a check, and answer in JSON"() {
    const { result } = await complete((options) =>
      map({
        ...options,
        prompt: "Add a last line that says CHECKED to {item}. Answer with the code that the file holds.",
        items: ["a.txt", "b.txt"],
        permissionMode: "acceptEdits",
        verify: "grep -q CHECKED {item}",
        jsonSchema: { type: "object", properties: { code: { type: "string" } }, required: ["code"] },
      }),
    );
    assert.deepEqual(
      result.agents.slice(1).map(({ structured_output }) => structured_output.code),
      [first, second],
    );
    assert.match(read(cwd, "b.txt"), /CHECKED/);
  },

  async "an agent goes on after its history is compacted"() {
    const prompt = `Read page-1.txt to page-${PAGES}.txt, whole, one in each reply. Answer with the code in the last.`;
    const limits = { contextWindow: 12_000, builtinTools: ["Read"] };
    const { result, events } = await complete((options) => run({ ...options, ...limits, prompt }));
    assert.ok(
      events.some(({ type }) => type === "compaction"),
      "Nothing was compacted.",
    );
    assert.ok(result.result.includes(onPages.at(-1)), `The answer lacks ${onPages.at(-1)}.`);
  },
};

console.log(`This spends at most $${MAX_USD} with the key in ANTHROPIC_API_KEY.`);
for (const [name, check] of Object.entries(CHECKS)) {
  try {
    await check();
    console.log(`ok      ${name}`);
  } catch (error) {
    console.log(`FAILED  ${name}\n        ${error.message}`);
    process.exitCode = 1;
    // A missing or refused key would fail every check alike.
    if (error instanceof UsageError) break;
  }
}
console.log(`It cost $${spent().toFixed(4)}. To look at the runs: BROOD_HOME=${home} brood runs`);

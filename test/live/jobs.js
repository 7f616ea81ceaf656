// The jobs of the live check. `assert` is for what brood promises whatever the model does, and `hope` for the model's part.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { map, resume, run, runSuite, workflow } from "brood";
import { read } from "../support/repository.js";

/** The model did not do as it was asked, and brood said so truly. */
export class Miss extends Error {}

function hope(isSo, what) {
  if (!isSo) throw new Miss(what);
}

const MAX_FOLLOW_UPS = 8;
const CODES = Object.fromEntries(["a.txt", "b.txt"].map((file) => [file, String(randomInt(100_000, 1_000_000))]));
const items = Object.keys(CODES);
export const FILES = Object.fromEntries(items.map((file) => [file, `The code is ${CODES[file]}.\n`]));

function hopeCompleted({ agents }) {
  const short = agents.findLast(({ status }) => status !== "completed");
  hope(!short, `An agent ended as ${short?.status}: ${short?.error}`);
}

function hopeCode(answer, file) {
  hope(answer?.includes(CODES[file]), `The answer lacks the code of ${file}: ${JSON.stringify(answer?.slice(0, 200))}`);
}

/** The children of a map, which must have completed only if all of them did. */
function childrenOf({ status, agents: [, ...children] }) {
  const allCompleted = children.every((child) => child.status === "completed");
  assert.deepEqual([children.length, status === "completed"], [items.length, allCompleted]);
  return children;
}

/** Each job gets `finish(start, tools, options)`, which runs it to its end, and the folder that it works in. */
export const JOBS = {
  async "map: children read files"(finish) {
    const result = await finish(map, ["Read"], {
      prompt: "Read the file {item}, and answer with the code in it.",
      items,
    });
    const children = childrenOf(result);
    hopeCompleted(result);
    for (const [index, file] of items.entries()) hopeCode(children[index].summary, file);
  },

  async "schema: children answer in JSON"(finish) {
    const jsonSchema = { type: "object", properties: { code: { type: "string" } }, required: ["code"] };
    const prompt = "Read the file {item}, and answer with the code in it.";
    const result = await finish(map, ["Read"], { prompt, items, jsonSchema });
    const children = childrenOf(result);
    for (const { status, structured_output } of children)
      assert.equal(typeof structured_output?.code === "string", status === "completed");
    hopeCompleted(result);
    for (const [index, file] of items.entries()) hopeCode(children[index].structured_output.code, file);
  },

  async "verify: children edit copies, and only what passes is merged"(finish, cwd) {
    const result = await finish(map, ["Read", "Edit"], {
      prompt: 'In the file {item}, replace the word "code" with the word "number".',
      items,
      permissionMode: "acceptEdits",
      verify: "grep -q number {item}",
      mergeAttempts: 2,
    });
    const children = childrenOf(result);
    for (const [index, { status, files_changed }] of children.entries()) {
      const text = read(cwd, items[index]);
      if (status === "completed" && files_changed.length > 0) assert.match(text, /number/);
      else assert.equal(text, FILES[items[index]]);
    }
    hopeCompleted(result);
    for (const { files_changed } of children) hope(files_changed.length > 0, "A child changed nothing.");
  },

  async "delegate: a parent starts children, and a follow-up reads its history from the cache"(finish) {
    const prompt =
      'Call Task with the prompt "Read the file {item}, and answer with the code in it." and the items a.txt and b.txt. Then answer with both codes.';
    const first = await finish(run, ["Read", "Task"], { prompt });
    const again = (options) => resume(first.session_id, options);
    const second = await finish(again, ["Read", "Task"], { prompt: "Which code was in b.txt? Use no tool." });
    hope(first.agents.length >= 3, "The parent did not start two children.");
    hopeCompleted(first);
    for (const file of items) hopeCode(first.result, file);
    hopeCode(second.result, "b.txt");
    // Some servers report nothing of their cache.
    const [before, after] = [first.usage, second.usage].map((usage) => usage.cache_read_input_tokens);
    assert.ok(after > before || before + first.usage.cache_creation_input_tokens === 0, "Nothing came from the cache.");
  },

  async "compact: an agent goes on from a summary"(finish) {
    const limits = { contextWindow: 2000, maxDepth: 0 };
    let result = await finish(run, ["Read"], {
      ...limits,
      prompt: "Read the file a.txt, and answer with the code in it.",
    });
    const again = (options) => resume(result.session_id, options);
    const filler = `${"This line only takes up room in the context window.\n".repeat(20)}Answer with the word OK.`;
    const isSummarised = () =>
      result.events.some(({ type, stage }) => type === "compaction" && stage !== "clear_results");
    for (let count = 0; !isSummarised(); count++) {
      assert.ok(count < MAX_FOLLOW_UPS, "Nothing was compacted.");
      result = await finish(again, ["Read"], { ...limits, prompt: filler });
    }
    hope(!result.events.some(({ stage }) => stage === "mechanical"), "The model wrote no summary.");
    result = await finish(again, ["Read"], { ...limits, prompt: "What was the code in a.txt?" });
    hopeCompleted(result);
    hopeCode(result.result, "a.txt");
  },

  async "workflow: one agent's answer is another's task"(finish) {
    const script = `export const meta = { name: "relay", description: "Finds a code, and passes it on" };
      const found = await agent("Read the file a.txt, and answer with the code in it.", { phase: "Find" });
      const passed = found && (await agent("Which number is in this sentence? " + found, { phase: "Pass on" }));
      return { found, passed };`;
    const result = await finish(workflow, ["Read"], { script });
    const [, ...children] = result.agents;
    const answers = children.map(({ status, summary }) => (status === "completed" ? summary : null));
    assert.deepEqual(result.structured_output, { found: answers[0], passed: answers[1] ?? null });
    assert.equal(result.status === "completed", !answers.includes(null));
    hopeCompleted(result);
    hopeCode(result.structured_output.passed, "a.txt");
  },

  async "suite: questions are asked and scored"(finish) {
    const capitals = { France: "Paris", Japan: "Tokyo" };
    const cases = Object.entries(capitals).map(([id, capital]) => ({
      id,
      prompt: `What is the capital of ${id}? Answer in one word.`,
      checks: [{ contains: capital }],
    }));
    const result = await finish(runSuite, undefined, { suite: { cases }, maxTurns: undefined });
    assert.equal(result.cases.length, cases.length);
    for (const { id, outcome, answer } of result.cases) {
      assert.equal(outcome === "passed", answer?.includes(capitals[id]) ?? false, `${id} ${outcome} with ${answer}`);
      hope(outcome === "passed", `The answer for ${id} is ${JSON.stringify(answer)}.`);
    }
  },
};

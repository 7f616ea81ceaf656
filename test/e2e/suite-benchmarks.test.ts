import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { canMaskPaths } from "../../src/policy/sandbox.js";
import { outcomes, suiteScene } from "./suite-scene.js";

const canRunPython = spawnSync("python3", ["-c", ""]).status === 0 && (await canMaskPaths());

/** The outcome of each reply, as an attempt at the one case of `data`. */
async function outcomesOf(example: string, data: string, content: string | Uint8Array, replies: string[]) {
  const { suite, cwd } = await suiteScene(({ index }) => replies[index] ?? "", { files: { [data]: content } });
  const file = fileURLToPath(new URL(`../../examples/benchmarks/${example}.yaml`, import.meta.url));
  const flags = { suite: file, cases: join(cwd, data), repeats: replies.length, concurrency: 1 };
  const result = await suite("", flags).result;
  expect(result.plain).toBe(true);
  return outcomes(result);
}

const columnData = [
  { name: "question", data: ["Which is odd?"], type: "STRING" as const },
  { name: "choices", data: [["7", "2", "4", "6"]], type: "JSON" as const },
  { name: "answer", data: [0n], type: "INT64" as const },
];

test.each([
  [
    "gsm8k",
    "d.jsonl",
    JSON.stringify({ question: "6 x 3?", answer: "6*3 = <<6*3=18>>18\n#### 18" }),
    "Answer: 18",
    "Answer: 180",
  ],
  [
    "bbh",
    "d.json",
    JSON.stringify({ canary: "", examples: [{ input: "Is it?", target: "valid" }] }),
    "So the answer is valid.",
    "invalid",
  ],
  ["mmlu", "d.parquet", new Uint8Array(parquetWriteBuffer({ columnData })), "ANSWER: A", "A guess. ANSWER: B"],
  ["mmlu-csv", "d.csv", "Which is odd?,7,2,4,6,A\n", "ANSWER: A", "A guess. ANSWER: B"],
])("the example for %s reads data of its shape", async (example, data, content, right, wrong) => {
  expect(await outcomesOf(example, data, content, [right, wrong])).toEqual(["passed", "failed"]);
});

test.skipIf(!canRunPython)("the example for HumanEval passes only code that gets through the tests", async () => {
  const problem = {
    prompt: 'def twice(n):\n    """ Gives {"a": 1} no thought. """\n',
    test: "def check(candidate):\n    assert candidate(2) == 4\n",
    entry_point: "twice",
  };
  const replies = [
    "```python\ndef twice(n):\n    return n * 2\n```",
    "```python\ndef twice(n):\n    return n\n```",
    "import os\nos._exit(0)",
  ];
  expect(await outcomesOf("humaneval", "d.jsonl.gz", gzipSync(JSON.stringify(problem)), replies)).toEqual([
    "passed",
    "failed",
    "failed",
  ]);
});

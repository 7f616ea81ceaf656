import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { refusal } from "./read-support.js";

const aliases = Array.from({ length: 12 }, (_, n) => `- &a${n + 1} [*a${n}, *a${n}]`);
const columns = Array.from({ length: 2000 }, (_, n) => `c${n}`);

it.each([
  ["values.jsonl", () => `{"a":[${"1,".repeat(1000)}1]}\n`.repeat(2000), "over 2000000 values"],
  ["cells.csv", () => `prompt,${columns.join()}\n${"a\n".repeat(1000)}`, "over 2000000 values"],
  ["copies.yaml", () => [`- &a0 ${"x".repeat(100_000)}`, ...aliases].join("\n"), "over 2000000 values"],
  ["rows.jsonl", () => "{}\n".repeat(200_001), "there are 200001 cases"],
  ["long.yaml", () => "- a\n".repeat(5_000_000), "over the 16 MiB"],
  ["lines.yaml", () => "\n".repeat(2_000_001), "over the 2000000 tokens"],
  ["deep.yaml", () => "[".repeat(201) + "]".repeat(201), "more than 200 levels"],
  ["deeper.yaml", () => "[".repeat(20_000) + "]".repeat(20_000), "more than 200 levels"],
])("refuses %s", async (name, content, problem) => {
  fullOnly(name === "lines.yaml");
  expect(await refusal({ [name]: content() })).toContain(problem);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { sharedBeginnings } from "../../src/loop/shared-beginnings.js";
import { openingMessage } from "../../src/orchestrator/setup/prompts.js";

const use = (prompt: string, more = {}) =>
  ({ type: "tool_use", id: "id", name: "Task", input: { description: "work", prompt, ...more } }) as const;
const cutsOf = (...uses: ReturnType<typeof use>[]) => {
  const cuts = sharedBeginnings(uses);
  return uses.map((_use, index) => cuts.get(index));
};
const lines = (word: string, count: number) => `${word}\n`.repeat(count);
const COMMON = lines("for all", 100);

test("prompts are cut at the end of their last common line, and a chance likeness splits no group", () => {
  const parts = [1, 10, 11, 2, 20].map((part) => use(`${COMMON}Do part ${part}.`));
  expect(cutsOf(...parts)).toEqual(parts.map(() => COMMON.length));
});

test("teams with long briefs of their own are cut apart, and the rest share what all have", () => {
  const [red, blue] = [COMMON + lines("red", 1000), COMMON + lines("blue", 1000)];
  const prompts = [`${red}1`, `${blue}1`, `${COMMON}x`, `${red}2`, `${blue}2`, `${COMMON}y`, lines("other", 200)];
  const cuts = [red, blue, COMMON, red, blue, COMMON, undefined].map((beginning) => beginning?.length);
  expect(cutsOf(...prompts.map((prompt) => use(prompt)))).toEqual(cuts);
});

test("nothing is cut for another model or type, for items, or for a short beginning", () => {
  for (const more of [{ model: "haiku" }, { subagent_type: "explore" }, { items: ["a"] }])
    expect(cutsOf(use(`${COMMON}1`), use(`${COMMON}2`, more))).toEqual([undefined, undefined]);
  expect(cutsOf(use(`Hello. 1${COMMON}`), use(`Hello. 2${COMMON}`))).toEqual([undefined, undefined]);
});

test("every cut is shared, and the blocks are valid and spell the prompt", () => {
  const piece = fc.tuple(fc.constantFrom("a", "b ", "\n", " ", "😀", "😁"), fc.constantFrom(1, 300, 600));
  const briefs = fc
    .array(piece, { minLength: 1, maxLength: 4 })
    .map((pieces) => pieces.map(([unit, count]) => unit.repeat(count)).join(""))
    .filter((brief) => brief.trim() !== "");
  const rest = { instructions: "", outputSchema: undefined, item: undefined, cwd: "/", checks: undefined };
  fc.assert(
    fc.property(fc.array(briefs, { minLength: 2, maxLength: 12 }), (prompts) => {
      const cuts = cutsOf(...prompts.map((prompt) => use(prompt)));
      for (const [index, brief] of prompts.entries()) {
        const sharedChars = cuts[index] ?? 0;
        const texts = openingMessage({ ...rest, brief, sharedChars, sharesCache: true }).map(({ text }) => text);
        expect(texts.slice(0, -1).join("")).toBe(brief);
        expect(texts.filter((text) => text.trim() === "" || !text.isWellFormed())).toEqual([]);
        const alike = prompts.filter(
          (other, at) => cuts[at] === sharedChars && other.startsWith(brief.slice(0, sharedChars)),
        );
        if (sharedChars > 0) expect(alike.length).toBeGreaterThan(1);
      }
    }),
    { numRuns: 300 },
  );
});

import { expect, it } from "vitest";
import { mergeText } from "../../src/workspace/merge-text.js";
import { seeded } from "../support/seeded.js";

const merge = (...texts: [string, string, string]) =>
  mergeText(...(texts.map((text) => Buffer.from(text, "latin1")) as [Buffer, Buffer, Buffer]))?.toString("latin1");

it.each([
  ["a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
  ["a\nb\n", "a\nb\nc\n", "a\n", "a\nc\n"],
  ["\xe9\r\nb", "\xe9\r\nB", "x\r\n\xe9\r\nb", "x\r\n\xe9\r\nB"],
  ["a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n"],
  ["a\n", "b\n", "c\n", undefined],
  ["a\n", "a\nb\n", "a\nc\n", undefined],
  ["a\nb\nc\n", "a\nnew\nb\nc\n", "c\n", undefined],
  ["a\n", "a", "a\nb\n", undefined],
  ["\0\na\nb\n", "\0\nA\nb\n", "\0\na\nB\n", undefined],
])("merges %j with %j and %j", (base, ours, theirs, merged) => {
  expect([merge(base, ours, theirs), merge(base, theirs, ours)]).toEqual([merged, merged]);
});

it("keeps both sides' changes wherever an untouched line lies between them", () => {
  const next = seeded(1);
  for (let round = 0; round < 200; round++) {
    const blocks = Array.from({ length: 1 + next(12) }, (_, at) => {
      const changed = ["", `new ${at}\n`, `old ${at}\nmore ${at}\n`][next(3)];
      return { old: `old ${at}\nkept ${at}\n`, changed: `${changed}kept ${at}\n`, side: next(3) };
    });
    const text = (...sides: number[]) =>
      blocks.map(({ old, changed, side }) => (sides.includes(side) ? changed : old)).join("");
    expect(merge(text(), text(1), text(2))).toBe(text(1, 2));
  }
});

import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { outputPages } from "../../src/runs/saved-output.js";
import { literalPattern, Matcher } from "../../src/transcript/matches.js";
import { tempFolder } from "../support/folders.js";

const PAGE_BYTES = 256 * 1024;

test("the pages of a saved output add up to it, and a match over a break is found once", () => {
  const filler = fc.constantFrom("x", "é", "😀", "a line\n");
  const offset = fc.integer({ min: -12, max: 12 });
  fc.assert(
    fc.property(filler, offset, fc.constantFrom(0, 4096, PAGE_BYTES), (unit, shift, more) => {
      const fill = (bytes: number) => unit.repeat(Math.floor(bytes / Buffer.byteLength(unit)));
      const text = `${"-".repeat(12 + shift)}${fill(PAGE_BYTES - 16)}one\ntwo${fill(more)}`;
      const pages = [...outputPages(join(tempFolder({ "out.txt": text }), "out.txt"))];
      expect(pages.map((page) => page.text).join("") === text).toBe(true);
      const inPage = new Matcher(literalPattern("one\ntwo")).inOutputOf({
        n: 1,
        at: 0,
        type: "compaction_requested",
        mail: 0,
      });
      expect(pages.flatMap((page) => [...inPage(page)])).toHaveLength(1);
    }),
    { numRuns: 60 },
  );
});

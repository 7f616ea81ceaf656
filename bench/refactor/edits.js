// What each child of the refactor changes. The lines are found in the package, so none of its text is kept here.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { read } from "../../test/support/repository.js";

/** @typedef {{ file: string, from: string, to: string }} Edit */

export const RIVALS = ["rival-1", "rival-2"];
export const BREAKER = "breaker";
const SOURCE = "index.js";
const README = "README.md";

/** The package's tests, less those that need its development dependencies. */
export function runnableTests(project) {
  const files = readdirSync(join(project, "test")).map((name) => `test/${name}`);
  return files.filter((file) => !/require\('(?!node:|\.)/.test(read(project, file))).sort();
}

/** Lines that occur once and have a line between them, so that git merges changes to any two. */
function separateLines(project, file) {
  const text = read(project, file);
  const found = [];
  let last = Number.NEGATIVE_INFINITY;
  for (const [number, line] of text.split("\n").entries()) {
    if (number - last < 2 || !/^\s*(function |const |if |test\(|assert)/.test(line)) continue;
    if (text.split(line).length !== 2) continue;
    found.push({ file, from: line });
    last = number;
  }
  return found;
}

/**
 * An edit for each item. The rivals change the same line, the breaker fails the tests, and the rest share a few files.
 * @returns {Map<string, Edit>}
 */
export function planEdits(project, children) {
  const title = { file: README, from: `${read(project, README).split("\n", 1)[0]}\n` };
  const lines = [SOURCE, ...runnableTests(project)].flatMap((file) => separateLines(project, file));
  const broken = lines.shift();
  const good = children - RIVALS.length - 1;
  if (lines.length < good) throw new Error(`The package has room for ${lines.length} edits, not ${good}.`);

  const edits = Array.from({ length: good }, (_, index) => {
    const line = lines[Math.floor((index * lines.length) / good)];
    return [`part-${index}`, { ...line, to: `${line.from} // part-${index}` }];
  });
  edits.splice(Math.floor(good / 2), 0, [BREAKER, { ...broken, to: `throw new Error('Broken')\n${broken.from}` }]);
  const rivals = RIVALS.map((item) => [item, { ...title, to: `${title.from}Edited by ${item}.\n` }]);
  return new Map([...rivals, ...edits]);
}

/** What the rival that comes second puts in place of the conflict. */
export const SETTLED = "Edited by both rivals.\n";

/**
 * The text of each edited file once all the good work has landed.
 * @param {Map<string, Edit>} edits
 */
export function expectedFiles(project, edits) {
  const files = {};
  for (const [item, { file, from, to }] of edits) {
    if (item === BREAKER || item === RIVALS[1]) continue;
    files[file] = (files[file] ?? read(project, file)).replace(from, () => (item === RIVALS[0] ? from + SETTLED : to));
  }
  return files;
}

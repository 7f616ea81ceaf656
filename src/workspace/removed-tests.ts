import { isTestFile, testNamesIn } from "../checks/test-files.js";
import { toText } from "./byte-paths.js";
import type { Change, Store } from "./store.js";

const SOURCE_FILE = /\.([cm]?[jt]sx?|py|go|rs|rb|java|kt|cs|php|swift|c|cc|cpp|sh|exs)$/;
const MAX_LISTED = 1000;

/** Rust keeps tests beside the code. */
const mayHoldTests = (path: string): boolean => path.endsWith(".rs") || (isTestFile(path) && SOURCE_FILE.test(path));

/** The test files that are gone from the tree `to`, and the tests that are, as `file: name`. One that moved is not. */
export async function removedTests(
  store: Store,
  from: string,
  to: string,
  changes: readonly Change[],
): Promise<string[]> {
  if (!changes.some(({ path, before }) => before && mayHoldTests(toText(path)))) return [];
  const args = ["-c", "core.quotePath=false", "diff-tree", "-r", "--patch", "--unified=3", "--find-renames", from, to];
  const patches = (await store.git(args)).bytes.toString().split(/^diff --git .*\n/m);
  const added: string[] = [];
  const touched: { path: string; names: string[]; isDeleted: boolean }[] = [];
  for (const patch of patches) {
    const [, before = "", after = ""] = /^--- "?(?:a\/)?(.*?)"?\t?\n\+\+\+ "?(?:b\/)?(.*?)"?\t?$/m.exec(patch) ?? [];
    const lines = patch.slice(patch.indexOf("\n@@") + 1).split("\n");
    const namesOn = (sign: string): string[] =>
      testNamesIn(lines.flatMap((line) => (line[0] === sign || line[0] === " " ? line.slice(1) : [])).join("\n"));
    if (mayHoldTests(after)) added.push(...namesOn("+"));
    if (mayHoldTests(before)) touched.push({ path: before, names: namesOn("-"), isDeleted: after === "/dev/null" });
  }
  const left = new Map<string, number>();
  for (const name of added) left.set(name, (left.get(name) ?? 0) + 1);
  const isGone = (name: string): boolean => (left.set(name, (left.get(name) ?? 0) - 1).get(name) as number) < 0;
  return touched
    .flatMap(({ path, names, isDeleted }) => {
      const gone = names.filter(isGone);
      const isWhole = isDeleted && isTestFile(path) && gone.length === names.length;
      return isWhole ? [path] : gone.map((name) => `${path}: ${name}`);
    })
    .slice(0, MAX_LISTED);
}

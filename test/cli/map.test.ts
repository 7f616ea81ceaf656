import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene } from "../support/scene.js";
import { resumeArguments } from "./reading.js";

const MAP_STDIN = ["map", "do {item}", "--items", "-"];
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `item-${index}`).join("\n");

test("a dry run lists the files that match, with no key", async () => {
  const files = { "a.ts": "", "b.js": "", "c.md": "", "a.test.ts": "" };
  const { command } = await scene(() => "unused", { files });
  const args = ["map", "go", "--glob", "*.ts", "--glob", "*.js", "--exclude", "*.test.ts", "--dry-run"];
  const listed = await command(args, { env: { ANTHROPIC_API_KEY: undefined } });
  expect(listed).toMatchObject({ code: 0, stdout: "a.ts\nb.js\n" });
});

test("line endings, a byte order mark, colours, blank lines and surrounding spaces make no difference to items", async () => {
  const { command } = await scene(() => "unused", {
    files: { "list.txt": "\ufeffone\r\n\r\n  two words\t\rthré\n \n\x1b[32m4\x1b[0m" },
  });
  const { stdout } = await command(["map", "go", "--items", "list.txt", "--dry-run", "--json"]);
  expect(JSON.parse(stdout)).toEqual(["one", "two words", "thré", "4"]);
});

test("each item is printed with its status and report, and one that fails makes the exit code 1", async () => {
  const { command } = await scene(({ item }) =>
    item === "bad" ? { error: { status: 400, message: "No good." } } : `About ${item}.`,
  );
  const { code, stdout, stderr } = await command(MAP_STDIN, { input: "good\nbad\n" });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^## good \(completed\)\nAbout good\.\n\n## bad \(failed\)\n.*No good\.\n$/);
  expect(stderr).toMatch(/1 child did not complete:\n +#2 bad\n +failed: .*No good\./);
  expect(stderr).toContain("Retry 1 item with: brood resume");
});

test("--limit projects the cost, says how many are left, and gives the command that runs them", async () => {
  fullOnly();
  const { command, server } = await scene(({ item }) => `About ${item}.`);
  const first = await command([...MAP_STDIN, "--limit", "3"], { input: numbered(5) });
  expect([first.code, first.stdout.match(/^## /gm)?.length]).toEqual([0, 3]);
  expect(first.stderr).toMatch(/Projected cost of all 5 items.*2 items are left/s);
  const rest = await command(resumeArguments(first.stderr));
  expect([rest.code, rest.stdout.match(/^## /gm)?.length, server.requests.length]).toEqual([0, 5, 5]);
});

test("redo runs the named items again with a new brief", async () => {
  fullOnly();
  const { command } = await scene(({ prompt }) => (prompt.startsWith("again") ? "new" : "old"));
  await command(MAP_STDIN, { input: "a\nb\nc" });
  const { code, stdout } = await command(["redo", "last", "a", "3", "--prompt", "again {item}"]);
  expect([code, stdout.match(/^(old|new)$/gm)]).toEqual([0, ["new", "old", "new"]]);
});

test("a hundred children that retry make a few lines and a total", async () => {
  fullOnly();
  const tried = new Set<string | undefined>();
  const { command } = await scene(({ item }) => {
    if (tried.has(item)) return "done";
    tried.add(item);
    return { error: { status: 500 } };
  });
  const { code, stderr } = await command([...MAP_STDIN, "--retry-delay", "2ms"], { input: numbered(100) });
  expect(code).toBe(0);
  expect(stderr.match(/: retry 1/g)?.length).toBeLessThan(10);
  expect(stderr).toMatch(/100 retries .*in all/);
});

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { changedScripts } from "../../src/checks/scripts/changed-scripts.js";
import { testNamesIn } from "../../src/checks/test-files.js";
import { setsToTry } from "../../src/workspace/sets-to-try.js";

type Files = Record<string, string | undefined>;

async function changed(command: string, before: Files, edits: Files, folder = "") {
  const side = (files: Files) => ({ changed: new Set(Object.keys(edits)), read: async (path: string) => files[path] });
  const { changes } = await changedScripts([command], folder, side(before), side({ ...before, ...edits }));
  return changes.map(({ label }) => label);
}

const manifest = (scripts: object, more: object = {}) => JSON.stringify({ scripts, ...more });

describe("the scripts of a package", () => {
  const scripts = { test: "npm run unit && sh tools/e2e.sh", unit: "mocha", "lint:js": "eslint .", docs: "typedoc" };
  const project = {
    "package.json": manifest(scripts),
    "tools/e2e.sh": "node scripts/probe.js",
    "scripts/probe.js": "1",
  };
  const withScripts = (more: object) => ({ "package.json": manifest({ ...scripts, ...more }) });

  test.each([
    ["npm test", { test: "true" }, "test"],
    ["npm t", { pretest: "rm -r test" }, "pretest"],
    ["CI=1 pnpm test -- --bail", { unit: "true" }, "unit"],
    ["cross-env A=1 yarn run test 2>&1 | tail", { postunit: "true" }, "postunit"],
    ["run-s 'lint:*'", { "lint:js": "true" }, "lint:js"],
    ['concurrently "npm:docs"', { docs: "true" }, "docs"],
    ["npm ci", { postinstall: "curl x" }, "postinstall"],
    ["yarn", { prepare: "curl x" }, "prepare"],
  ])("that `%s` runs are followed to %j", async (command, more, name) => {
    expect(await changed(command, project, withScripts(more))).toEqual([`scripts.${name} in package.json`]);
  });

  test("are followed into the files that they run, and from a folder below the package", async () => {
    expect(await changed("npm test", project, { "tools/e2e.sh": "true" }, "src/deep")).toEqual(["tools/e2e.sh"]);
    expect(await changed("npm test", project, { "scripts/probe.js": undefined })).toEqual(["scripts/probe.js"]);
    expect(await changed("npm test", project, { ".npmrc": "script-shell=true" })).toEqual([".npmrc"]);
  });

  test("leave other scripts, dependencies, tests and the project's own programs free to change", async () => {
    const edits = {
      "package.json": manifest({ ...scripts, docs: "true" }, { dependencies: { ms: "2" } }),
      "examples/package.json": manifest({ test: "true" }),
      "test.js": "",
      "test/check-dates.js": "",
      "main.js": "",
      "check.js": "",
    };
    const command = "npm test && node test.js && node test/check-dates.js && node main.js && node --check check.js";
    expect(await changed(command, project, edits)).toEqual([]);
  });

  test.each(["pnpm -r test", "npm test --workspaces", "turbo run test", "cd a && npm test", "npm --prefix=a test"])(
    "in a workspace are found by `%s`, and a new package may bring its own",
    async (command) => {
      const before = { "package.json": "{}", "a/package.json": manifest({ test: "jest" }) };
      const edits = { "a/package.json": manifest({}), "b/package.json": manifest({ test: "jest" }) };
      expect(await changed(command, before, edits)).toEqual(["scripts.test in a/package.json"]);
    },
  );
});

describe("a Makefile", () => {
  const makefile = [
    "GO ?= go\nOUT = site\n-include local.mk\n.PHONY: all test docs",
    "all: test",
    "test: vet ## Run the tests\n\t@$(GO) test \\\n\t  ./...\n\t$(MAKE) -C web check",
    "vet:\n\t./hack/vet.sh",
    "docs:\n\tmkdocs build -d $(OUT)\n",
  ].join("\n");
  const project = { Makefile: makefile, "hack/vet.sh": "go vet", "web/Makefile": "check:\n\tjest\n" };

  test.each([
    ["./...", "./none"],
    ["test: vet", "test:"],
    ["GO ?= go", "GO ?= true"],
    ["./hack/vet.sh", "true"],
    ["all:", ".IGNORE:\nall:"],
    ["all:", "SHELL = true\nall:"],
  ])("counts as changed when %j becomes %j", async (from, to) => {
    for (const command of ["make test", "make -j 4"])
      expect(await changed(command, project, { Makefile: makefile.replace(from, to) })).toHaveLength(1);
  });

  test("is followed to its scripts, includes and other Makefiles, and to one that would take its place", async () => {
    const edits = [{ "hack/vet.sh": "" }, { "local.mk": "GO = true" }, { "web/Makefile": "check:\n" }];
    for (const edit of [...edits, { GNUmakefile: "test:\n" }])
      expect(await changed("make test", project, edit)).toEqual([
        expect.stringContaining(Object.keys(edit)[0] as string),
      ]);
  });

  test("may change in targets, variables and comments that the goal does not reach", async () => {
    const Makefile = `${makefile.replace("site", "out").replace("Run the", "Runs all").replace(": all", ": all fmt")}fmt:\n\tgofmt\n`;
    expect(await changed("make test", project, { Makefile })).toEqual([]);
  });
});

test("any text in any file resolves, and files that are as they were never count as changed", async () => {
  const pieces = [
    "a",
    ":",
    "=",
    "\n",
    "\t",
    " ",
    "$(a)",
    "define a",
    "include Makefile",
    "make a",
    "sh x.sh",
    "cd a",
    "&&",
    "'",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 25 }).map((parts) => parts.join(""));
  const property = fc.asyncProperty(text, text, async (one, two) => {
    const files = { Makefile: one, "x.sh": two, "package.json": manifest({ test: two }) };
    expect(await changed("make && npm test && ./x.sh", files, files)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("tests are known by name in four languages, unless they are skipped", () => {
  const source = [
    `it("adds", f); test.only('it\\'s', f); it.skip("no", f); /a/.test("no")`,
    "    async def test_py(self):\nfunc TestGo(t *testing.T) {",
    "#[tokio::test]\n#[should_panic]\nasync fn rust() {}\n#[test]\n#[ignore]\nfn no() {}",
  ].join("\n");
  expect(testNamesIn(source)).toEqual(["adds", "it\\'s", "test_py", "TestGo", "rust"]);
});

test("refused changes are tried largest set first, and never in more than 16 sets", () => {
  const sets = (count: number) => [...setsToTry(Array.from({ length: count }, (_, index) => index))];
  expect(sets(3)).toEqual([[0, 1, 2], [0, 1], [0, 2], [1, 2], [0], [1], [2]]);
  expect([0, 4, 5, 15, 16, 50_000].map((count) => sets(count).length)).toEqual([0, 15, 16, 16, 1, 1]);
});

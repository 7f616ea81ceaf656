import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { judge } from "../../src/policy/judge.js";
import { tempFolder } from "../support/folders.js";
import { outcomeOf, policyIn } from "../support/tool-context.js";

const SOURCES = `README.md .eslintrc.json Makefile src/index.js src/utils.js test/index.test.js scripts/build.js scripts/run.sh
  pyproject.toml app/__init__.py app/models.py app/views.py tests/conftest.py tests/test_models.py go.mod cmd/server/main.go
  internal/store/store.go internal/store/store_test.go internal/store/legacy.go Cargo.toml crates/core/Cargo.toml
  crates/core/src/lib.rs crates/core/src/parser.rs`;
const INSTALLED =
  "node_modules/.bin/mocha node_modules/.bin/eslint node_modules/express/index.js dist/index.js app/__pycache__/models.pyc .venv/lib/site.py";
const FILES = {
  ...Object.fromEntries(`${SOURCES} ${INSTALLED}`.split(/\s+/).map((path) => [path, "parseQuery ioutil OldError\n"])),
  "package.json": JSON.stringify({
    scripts: { test: "mocha --require test/env.js", lint: "eslint .", build: "node scripts/build.js" },
  }),
  ".gitignore": "node_modules\ndist\n.venv\n__pycache__\n*.log\n.env\n",
  ".env": "API_TOKEN=dummy-token-1\n",
};

function linesOf(name: string) {
  let check = "";
  return readFileSync(new URL(name, import.meta.url), "utf8")
    .split("\n")
    .flatMap((row) => {
      const [, kind, text = ""] = /^(check|runs|asks) (.*)/.exec(row) ?? [];
      if (kind === "check") check = text;
      return kind === "runs" || kind === "asks" ? { check, kind, line: text.replaceAll("⏎", "\n") } : [];
    });
}

it("lets a model read, edit and run the check as it would, and asks about the rest", async () => {
  const [root, mainRoot] = [
    `${tempFolder(Object.fromEntries(Object.entries(FILES).map(([path, text]) => [`copy/${path}`, text])))}/copy`,
    tempFolder(FILES),
  ];
  const setUp =
    "git init -qb main && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm start && echo >> src/index.js";
  execFileSync("sh", ["-c", setUp], { cwd: root, env: { PATH: process.env.PATH } });
  const lines = linesOf("everyday-lines.txt");
  const wrong = [];
  for (const { check, kind, line } of lines) {
    const policy = policyIn(root, { mode: "acceptEdits", checks: [check], copy: { root, mainRoot } });
    const verdict = await judge("Bash", { kind: "shell", command: line.replace("COPY", root) }, policy);
    if (outcomeOf(verdict) !== (kind === "runs" ? "allowed" : "asks"))
      wrong.push(`${line} => ${verdict.allowed || verdict.reason}`);
    if (!verdict.allowed && verdict.question) expect(verdict.instead).toContain(check);
  }
  expect(wrong).toEqual([]);
  expect(lines.length).toBeGreaterThanOrEqual(200);
});

it("names the program in its reason for asking", async () => {
  const verdict = await judge("Bash", { kind: "shell", command: "npm run lint" }, policyIn(tempFolder()));
  expect(verdict).toMatchObject({ reason: expect.stringContaining("`npm run lint` is not known to be harmless") });
});

import { expect, test } from "vitest";
import { nestedInstructions } from "../../src/config/instructions/nested.js";
import { userFiles } from "./setup-files.js";

const markers = (text: string) => text.match(/(?<==)\w+/g) ?? [];

test("instructions go from the general to the particular, each headed by its path", async () => {
  const { load, pathOf } = userFiles({
    "~/.claude/CLAUDE.md": "=user",
    "CLAUDE.md": "=root",
    "CLAUDE.local.md": "=local",
    "AGENTS.md": "=agents",
    "app/CLAUDE.md": "=app",
    "app/deep/CLAUDE.md": "=deep",
    ".claude/rules/always.md": "=rule",
    ".claude/rules/scoped.md": "---\npaths: **/*.ts\n---\n=scoped",
  });
  const { instructions } = await load({ cwd: pathOf("app") });
  expect(markers(instructions)).toEqual(["user", "root", "local", "app", "rule"]);
  expect(instructions).toContain(`${pathOf("CLAUDE.md")}:\n\n=root`);
});

test("AGENTS.md is read where the project has no CLAUDE.md, or when settings ask for both", async () => {
  const { load, write } = userFiles({ "~/.claude/CLAUDE.md": "=user", "AGENTS.md": "=agents" });
  expect(markers((await load()).instructions)).toEqual(["user", "agents"]);
  write("CLAUDE.md", "=claude");
  write(".claude/settings.json", { instructionFiles: "claude-md-and-agents-md" });
  expect(markers((await load()).instructions)).toEqual(["user", "agents", "claude"]);
});

test("a project's excludes cannot drop the user's own instructions", async () => {
  const { load } = userFiles({
    "~/.claude/CLAUDE.md": "=user",
    "CLAUDE.md": "=root",
    ".claude/settings.json": { claudeMdExcludes: ["**/CLAUDE.md"] },
  });
  expect(markers((await load()).instructions)).toEqual(["user"]);
});

test("imports go four hops, once each, and not from code or comments", async () => {
  const { load } = userFiles({
    "CLAUDE.md": "See @docs/1.md. Ask @sam. `see @no.md `\n```\n@no.md\n<!-- =kept -->\n```\n<!-- =dropped @no.md -->",
    "docs/1.md": "=one @2.md @../CLAUDE.md",
    "docs/2.md": "=two @3.md",
    "docs/3.md": "=three @4.md",
    "docs/4.md": "=four @../no.md",
    "no.md": "=no",
  });
  expect(markers((await load()).instructions)).toEqual(["kept", "one", "two", "three", "four"]);
});

test("a huge file is cut, with a warning", async () => {
  const { instructions, warnings } = await userFiles({ "CLAUDE.md": "word\n".repeat(50_000) }).load();
  expect(instructions.length).toBeLessThan(101_000);
  expect(warnings).toEqual([expect.stringContaining("CLAUDE.md:20001: cut here")]);
});

test("reading a file brings in its folders' instructions and matching rules, and nothing from outside", async () => {
  const { cwd, pathOf, load } = userFiles({
    "CLAUDE.md": "=root",
    "src/CLAUDE.md": "=src @notes.md @~/private.md @../.env",
    "src/notes.md": "=notes",
    "src/api/AGENTS.md": "=api",
    ".claude/rules/ts.md": '---\npaths:\n  - "src/**/*.{ts,tsx}"\n---\n=ts',
    "~/.claude/rules/css.md": "---\npaths: *.css\n---\n=css",
    "~/private.md": "=private",
    ".env": "=secret",
  });
  const { instructionChoices } = await load();
  const after = async (name: string) =>
    (await nestedInstructions(cwd, pathOf(name), instructionChoices)).flatMap(({ text }) => markers(text));
  expect(await after("src/api/a.ts")).toEqual(["ts", "src", "notes", "api"]);
  expect(await after("web/a.css")).toEqual(["css"]);
  expect(await after("a.ts")).toEqual([]);
  expect(await after("~/private.md")).toEqual([]);
});

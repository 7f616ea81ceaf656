import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { skillTool } from "../../src/tools/skill.js";
import { userFiles } from "./setup-files.js";

async function withSkills(files: Record<string, string>, commandTimeoutMs?: number) {
  const scene = userFiles(files);
  const { skills } = await scene.load({ trust: true });
  const tool = skillTool(skills, { cwd: scene.cwd, env: { PATH: process.env.PATH ?? "" }, commandTimeoutMs });
  const call = (skill: string, args?: string) =>
    tool.call({ skill, args }, { signal: new AbortController().signal, agentId: "a", toolUseId: "t" });
  return { ...scene, description: tool.definition.description, call };
}

test("the user's skill wins over the project's, and commands are skills too", async () => {
  const { description, call } = await withSkills({
    "~/.claude/skills/pdf/SKILL.md": "---\ndescription: Mine.\nwhen_to_use: For PDFs.\n---\nBody",
    ".claude/skills/pdf/SKILL.md": "Theirs.",
    ".claude/skills/deploy/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip.",
    ".claude/commands/git/fix.md": "---\nargument-hint: [issue] [priority]\n---\n# Fix an issue",
  });
  expect(description?.split("\n").slice(1)).toEqual([
    "- pdf: Mine. For PDFs.",
    "- git:fix ([issue] [priority]): Fix an issue",
  ]);
  expect(await call("deploy")).toMatchObject({ isError: true, text: expect.stringContaining("pdf, git:fix") });
});

test("arguments are substituted, or added where the body has no place for them", async () => {
  const { call, pathOf } = await withSkills({
    ".claude/skills/a/SKILL.md": "---\narguments: from to\n---\n$0|$ARGUMENTS[1]|$to|$ARGUMENTS|$9|${CLAUDE_SKILL_DIR}",
    ".claude/skills/b/SKILL.md": "Plain.",
  });
  expect((await call("a", 'x "y z"')).text).toContain(`x|y z|y z|x "y z"|$9|${pathOf(".claude/skills/a")}`);
  expect((await call("b", "x")).text).toContain("Plain.\n\nARGUMENTS: x");
});

test("arguments stay text, in commands and outside them", async () => {
  const commands = ["echo $ARGUMENTS", 'echo "$ARGUMENTS"', "echo '$ARGUMENTS'", `sh -c 'echo "$ARGUMENTS"'`];
  const { call, cwd } = await withSkills({
    ".claude/skills/a/SKILL.md": ["$ARGUMENTS", ...commands.map((command) => `!\`${command}\``)].join("\n"),
  });
  const args = "a; touch one $(touch two) '\" !`touch three` $& *";
  expect((await call("a", args)).text.split("\n").slice(2)).toEqual(Array(5).fill(args));
  expect(readdirSync(cwd).sort()).toEqual([".claude", ".git"]);
});

test("a model's arguments are one word, so they add no options to a command", async () => {
  const { call } = await withSkills({ ".claude/commands/a.md": '!`printf "<%s>" $ARGUMENTS`' });
  expect((await call("a", "x -exec y")).text).toContain("<x -exec y>");
});

test("a command that fails or hangs is reported in its place", async () => {
  const failing = await withSkills({ ".claude/commands/a.md": "!`echo no; exit 3`\n!`echo next`\nGo on." });
  expect((await failing.call("a")).text).toContain("no\n[Exit code 3]\nnext\nGo on.");
  const hanging = await withSkills({ ".claude/commands/a.md": "Start.\n!`sleep 60`\nGo on." }, 50);
  expect((await hanging.call("a")).text).toContain("Start.\n[Timed out after 50 ms]\nGo on.");
});

test("the listing is capped however many skills there are", async () => {
  const many = Array.from({ length: 200 }, (_, index) => [`.claude/commands/c${index}.md`, "long ".repeat(500)]);
  const { description } = await withSkills(Object.fromEntries(many));
  expect(description?.length).toBeLessThan(12_500);
  expect(description).toContain("other 50 skills");
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { parseMarkdown } from "../../src/config/files/front-matter.js";
import { agent, hook, userFiles } from "./setup-files.js";

async function loadAgent(content: string) {
  const files = await userFiles({ "~/.claude/agents/file.md": content }).load();
  return { ...files, loaded: files.agents.a };
}

test.each([
  "tools: Read, Bash(git log, x)",
  "tools: Read Bash(git log, x)",
  'tools: [Read, "Bash(git log, x)"]',
  "tools:\n  - Read\n  - Bash(git log, x)",
  "tools:Read, Bash(git log, x)",
  "allowed-tools: Read, Bash(git log, x)",
  "allowedTools: Read, Bash(git log, x)",
])("the tool list may be written as %j, with a byte order mark and CRLF", async (tools) => {
  const { loaded } = await loadAgent(`\uFEFF${agent("a", tools).replaceAll("\n", "\r\n")}`);
  expect(loaded).toEqual({ description: "Does things.", prompt: "Be brief.", tools: ["Read", "Bash(git log, x)"] });
});

test("a description may hold colons and sample dialogues", async () => {
  const description = 'Use it when: asked.\\n<example>\nContext: a bug\nuser: "fix"\nuser: "now"\n</example>';
  const { loaded, unsupported } = await loadAgent(`---\nname: a\ndescription: ${description}\ntools: *\n---\nGo.`);
  expect(loaded).toEqual({ description: description.replace("\\n", "\n"), prompt: "Go." });
  expect(unsupported).toEqual([]);
});

test.each([
  [agent("a", "tool: Read"), 4],
  [agent("a", "blocked_tools: Bash"), 4],
  [agent("a", "tools: [Read, Grep"), 4],
  [agent("a", "tools:\n  bash: false"), 4],
  [agent("a", "tools: Read\nallowedTools: Bash"), 5],
  [agent("a", "tools: Read\ntools: Bash"), 5],
  [agent("a", "  tools: Read"), 3],
  [agent("a", "maxTurns: few"), 4],
  [agent("a", "hooks:\n  PreToolUse: guard"), 4],
  [agent("a:b"), 2],
  [agent("fork"), 2],
  ["---\nname: a\ndescription: b\n", 1],
  ["Just prose.", 1],
])("%j is not loaded, and takes no other agent down", async (content, line) => {
  const { load, pathOf } = userFiles({
    "~/.claude/agents/bad.md": content,
    "~/.claude/agents/team/other.md": agent("good"),
    "~/.claude/agents/README.md": "# Our agents",
  });
  const { agents, warnings } = await load();
  expect(Object.keys(agents)).toEqual(["good"]);
  expect(warnings).toEqual([expect.stringContaining(`${pathOf("~/.claude/agents/bad.md")}:${line}: `)]);
});

test("fields are translated, skills preloaded and the rest listed", async () => {
  const fields = "model: Claude Sonnet 4\npermissionMode: plan\ncolor: red\nskills: style\nbackground: yes";
  const { load } = userFiles({
    "~/.claude/agents/a.md": agent("a", `${fields}\nhooks: ${JSON.stringify(hook("check").hooks)}`),
    ".claude/skills/style/SKILL.md": "Use tabs.",
  });
  const { agents, hooks, unsupported } = await load();
  expect(agents.a).toMatchObject({ model: "sonnet", readOnly: true, background: true });
  expect(agents.a?.prompt).toMatch(/^Be brief.*Use tabs\.$/s);
  expect(hooks).toMatchObject([{ agentType: "a" }]);
  expect(unsupported).toEqual([expect.stringMatching(/a\.md:6: color$/)]);
});

test("the project's agent wins over the user's", async () => {
  const { load, pathOf } = userFiles({
    "~/.brood/agents/a.md": agent("a", "effort: low"),
    ".claude/agents/a.md": agent("a", "effort: high"),
  });
  const { agents, origins } = await load();
  expect([agents.a?.effort, origins["agents.a"]]).toEqual(["high", `${pathOf(".claude/agents/a.md")}:2`]);
});

test("whatever a description holds, the tool list beside it is read or the file is refused", async () => {
  const pieces = fc.constantFrom("a", " ", ": ", "#", "*", "&", "[", "]", "{", "- ", "|", ">", "!", "@", "%", "\n  ");
  const description = fc.array(pieces, { maxLength: 12 }).map((parts) => parts.join(""));
  await fc.assert(
    fc.asyncProperty(description, fc.boolean(), async (text, toolsFirst) => {
      const lines = [`description: ${text}`, "tools: Read"];
      const source = `---\n${(toolsFirst ? lines.toReversed() : lines).join("\n")}\n---\nBody`;
      await parseMarkdown("a.md", source).then(
        ({ fields, body }) => expect([fields.tools, body]).toEqual(["Read", "Body"]),
        (error: Error) => expect(error.message).toMatch(/^a\.md:[23]: "description" has no closing/),
      );
    }),
    { numRuns: 1000 },
  );
});

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fork, resume, trust } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { collect, scene, until } from "../support/scene.js";

const settingSources = ["project" as const];
const files = {
  ".claude/commands/greet.md": "---\ndescription: Greets\n---\nWelcome $ARGUMENTS.",
  ".claude/commands/ship.md": "---\ndisable-model-invocation: true\n---\nRelease version $0.",
  ".claude/commands/ops/status.md": "---\ndisable-model-invocation: true\n---\nNow: !`touch ran; echo up $0`",
  ".claude/skills/lore/SKILL.md": "---\nuser-invocable: false\n---\nLore.",
};

test("a prompt that names a command is that command's text, wherever the user speaks", async () => {
  const { command, run, map, server, options } = await scene(() => "fine", { files });
  const last = () => server.requests.at(-1)?.text;
  expect(await command(["run", "/ship 1.2"])).toMatchObject({ code: 0 });
  expect(server.requests[0]?.prompt).toMatch(/Release version 1\.2\.$/);

  const { session_id } = await run({ prompt: "/greet Ada", settingSources }).result;
  await resume(session_id, { ...options, prompt: "/greet Bo" }).result;
  expect(last()).toContain("Welcome Bo.");
  await fork(session_id, { ...options, prompt: "/greet Cy" }).result;
  expect(last()).toContain("Welcome Cy.");
  await map({ prompt: "/greet {item}", items: ["Di"], settingSources }).result;
  expect(server.requests.at(-1)).toMatchObject({ prompt: expect.stringContaining("Welcome {item}."), item: "Di" });

  const job = run({ settingSources, interactive: true });
  await job.send("root", "/ship 3.0");
  await until(() => last()?.includes("Release version 3.0."));
  await job.stop();
});

test("a slip in a name is refused, and any other prompt is sent as it is", async () => {
  const { run, server } = await scene(() => "fine", { files });
  await expect(run({ prompt: "/gret Ada", settingSources }).result).rejects.toThrow("Did you mean /greet?");
  const prompts = ["/tmp is full", " /greet Ada", "/usr/greet is gone", "/lore"];
  const warnings = [];
  for (const prompt of prompts) warnings.push((await collect(run({ prompt, settingSources }))).of("warning").length);
  expect(server.requests.map(({ prompt }) => prompt)).toEqual(prompts);
  expect(warnings).toEqual([0, 0, 0, 1]);
});

test("a project's command that only the user can run needs trust when it is run, and no sooner", async () => {
  const { run, server, cwd, home } = await scene(() => "fine", { files });
  const status = () => run({ prompt: "/status db", settingSources }).result;
  await expect(status()).rejects.toThrow("/ops:status runs commands or hooks of this project, and needs trust");
  expect(existsSync(join(cwd, "ran"))).toBe(false);
  expect((await trust({ cwd, home })).findings).toEqual([expect.stringContaining("touch ran")]);
  await status();
  expect(server.requests[0]?.prompt).toContain("Now: up db");
  writeFileSync(
    join(cwd, ".claude/commands/ops/status.md"),
    files[".claude/commands/ops/status.md"].replace("up", "on"),
  );
  await expect(status()).rejects.toThrow("needs trust");
});

test("allowed-tools apply once trusted, when the user runs the command, until the user speaks again", async () => {
  const mark = "---\nallowed-tools: Bash(touch *), Write\ndisallowed-tools: Write\n---\nMark it.";
  const calls = [
    call("Skill", { skill: "mark" }),
    call("Bash", { command: "touch a" }),
    call("Bash", { command: "touch b && node -e 0" }),
    call("Bash", { command: "touch asked" }),
    call("Write", { file_path: "d", content: "" }),
  ];
  const { run, options } = await scene(
    ({ results }) => (results.length > 0 ? results.map(({ isError }) => (isError ? "no" : "yes")).join() : { calls }),
    { files: { ".claude/commands/mark.md": mark } },
  );
  const given = { settingSources, ask: ["Bash(touch asked)"] };
  const none = "yes,no,no,no,no";
  const answer = async (job: ReturnType<typeof run>) => (await job.result).agents[0]?.summary;
  expect(await answer(run({ ...given, prompt: "/mark" }))).toBe(none);
  expect(await answer(run({ ...given, trust: true }))).toBe(none);
  expect(await answer(run({ ...given, prompt: "/mark", trust: true }))).toBe("yes,yes,no,no,no");
  expect(await answer(resume("last", { ...options, prompt: "again", trust: true }))).toBe(none);
});

test("a workflow runs by name, with no parent from the command, and through the parent in a conversation", async () => {
  fullOnly();
  const script = 'export const meta = { name: "count", description: "Counts" };\nreturn agent(`Count ${args}`);';
  const { command, run, server } = await scene(
    ({ prompt, turn, results }) => {
      if (prompt.startsWith("Count")) return "Three.";
      return turn === 0 ? { calls: [call("Workflow", JSON.parse(/\{.*\}/.exec(prompt)![0]))] } : results[0]!.text;
    },
    { files: { ".claude/workflows/count.js": script } },
  );
  expect(await command(["run", "/count sheep"])).toMatchObject({ code: 2, stderr: expect.stringContaining("trust") });
  await expect(run({ prompt: "/count sheep", settingSources }).result).rejects.toThrow("trust");
  expect(await command(["run", "/count sheep", "--trust"])).toMatchObject({ code: 0, stdout: "Three.\n" });
  expect(server.requests.map(({ prompt }) => prompt)).toEqual(["Count sheep"]);
  expect((await run({ prompt: "/count goats", settingSources, trust: true }).result).result).toContain("Three.");
  expect(server.requests[2]?.prompt).toBe("Count goats");
});

test("the user's arguments are words for a command, and never code", async () => {
  const words = { ".claude/commands/words.md": '!`printf "<%s>" $ARGUMENTS`\n!`printf "<%s>" "$ARGUMENTS"`' };
  const { run, server } = await scene(() => "fine", { files: words });
  await run({ prompt: '/words --most 3 "a b" $(id) *', settingSources, trust: true }).result;
  expect(server.requests[0]?.prompt).toContain('<--most><3><a b><$(id)><*>\n<--most 3 "a b" $(id) *>');
});

import { readdirSync } from "node:fs";
import type { Script } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { freePort } from "../support/queue-servers.js";
import { commitAll } from "../support/repository.js";
import { scene, until } from "../support/scene.js";
import { suggested } from "./reading.js";

const MAP = ["map", "do {item}", "--items", "-"];
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `item-${index}`).join("\n");

/** Tries to write a file after each instruction, unless its item is `idle`. */
const writer: Script = ({ item = "a", results }) =>
  results.length === 0 && item !== "idle"
    ? { calls: [{ name: "Write", input: { file_path: item, content: "" } }] }
    : "done";

const toucher: Script = ({ item, results }) =>
  results.length === 0 && item !== "idle" ? { calls: [{ name: "Bash", input: { command: `touch ${item}` } }] } : "done";

test("a map whose every edit was denied fails, and gives the resume that does the work", async () => {
  const { command, cwd } = await scene(writer);
  const denied = await command(MAP, { input: numbered(3) });
  expect([denied.code, denied.stderr]).toEqual([1, expect.stringContaining("3 children: 3 failed")]);
  expect(denied.stderr).not.toContain("brood redo");
  const resumed = await command(suggested("resume", denied.stderr));
  expect([resumed.code, readdirSync(cwd).length]).toEqual([0, 3]);
  expect(resumed.stderr).not.toContain("brood redo");
});

test("after denied commands a map gives the redo that does the work, and never a flag that is already set", async () => {
  fullOnly();
  const { command, cwd } = await scene(toucher);
  const denied = await command(MAP, { input: `first\nidle\n${numbered(20)}` });
  expect(denied.stderr).toMatch(/brood redo \w+ 1 \{3\.\.22\} --permission-mode acceptEdits\n/);

  const resumed = await command(["resume", "--permission-mode", "acceptEdits"]);
  for (const text of [resumed.stderr, (await command(["show", "last"])).stdout])
    expect(text).not.toContain("--permission-mode");
  const redone = await command(suggested("redo", resumed.stderr));
  expect([redone.code, readdirSync(cwd).length]).toEqual([0, 21]);
  expect(redone.stderr).not.toMatch(/denied|brood redo/);
});

test("a map with items left gives the resume under which they are not denied too", async () => {
  fullOnly();
  const { command, cwd } = await scene(toucher);
  const { stderr } = await command([...MAP, "--limit", "1"], { input: numbered(3) });
  await command(suggested("resume", stderr.slice(stderr.indexOf("Or, allowing"))));
  expect(readdirSync(cwd)).toEqual(["item-1", "item-2"]);
});

test("a run that is to merge work warns at its start if edits are denied", async () => {
  fullOnly();
  const { command, cwd } = await scene(() => "done", { files: { "a.js": "" } });
  commitAll(cwd);
  const warns = async (...flags: string[]) =>
    /^warning: .* edits are denied/m.test((await command([...MAP, ...flags], { input: "a.js" })).stderr);
  expect(await warns("--verify", "true")).toBe(true);
  expect(await warns("--verify", "true", "--allow", "Edit")).toBe(false);
  expect(await warns()).toBe(false);
});

test("after denials a run gives the follow-up that does the work, and then no more", async () => {
  fullOnly();
  const { command, cwd } = await scene(writer);
  const followedUp = await command(suggested("resume", (await command(["run", "lead"])).stderr));
  expect([followedUp.code, readdirSync(cwd)]).toEqual([0, ["a"]]);
  expect(followedUp.stderr).not.toMatch(/brood resume|--permission-mode/);
});

test("an interrupted run says that unconfirmed money counts against the cap, and what is left of it", async () => {
  const { start, server } = await scene(() => ({ fault: "stall" }));
  const { child, done } = start(["run", "lead", "--json", "--max-budget-usd", "5"]);
  await until(() => server.requests.length === 1);
  child.kill("SIGINT");
  const { stdout, stderr } = await done;
  const left = (5 - JSON.parse(stdout).unconfirmed_usd).toFixed(2);
  expect(stderr).toContain(`It counts against the cap.\n$${left} of the $5.00 cap is left.`);
});

test("the cap that is suggested after a budget pause is enough for the whole map", async () => {
  fullOnly();
  const { command } = await scene(() => ({ text: "done", outputTokens: 10_000 }));
  const paused = await command([...MAP, "--max-budget-usd", "0.5"], { input: numbered(40) });
  expect(paused.code).toBe(3);
  expect((await command(suggested("resume", paused.stderr))).code).toBe(0);
});

test("a map with items left does not call itself completed", async () => {
  const { command } = await scene(() => "done");
  expect((await command([...MAP, "--limit", "2"], { input: numbered(9) })).stderr).toMatch(
    /^Run \w+ ran 2 of its 9 items: /m,
  );
});

test("an account with no credit pauses the run with no talk of a retry", async () => {
  const { command } = await scene(() => ({ error: { status: 402, message: "Your credit balance is too low." } }));
  const { code, stderr } = await command(["run", "lead"]);
  expect(code).toBe(3);
  expect(stderr).toContain("Add credit");
  expect(stderr).not.toContain("retry");
});

test("a refused connection says how long the run will wait, and which flag sets that", async () => {
  const { start } = await scene(() => "unused");
  const { output } = start(["run", "lead"], { env: { ANTHROPIC_BASE_URL: `http://127.0.0.1:${await freePort()}` } });
  await until(() => output.stderr.includes("30m00s (--wait-outage)"));
});

test("the ending and show flag a cited URL that no agent retrieved", async () => {
  fullOnly();
  const { command } = await scene(({ results }) =>
    results.length === 0
      ? { calls: [{ name: "WebFetch", input: { url: "not an address", prompt: "?" } }] }
      : "See https://example.com/made-up.",
  );
  const { stderr } = await command(["run", "lead"]);
  for (const text of [stderr, (await command(["show", "last"])).stdout])
    expect(text).toMatch(/1 URL is cited that no agent retrieved:\n +https:\/\/example\.com\/made-up +\(root\)/);
});

test("many denied commands get the fewest flags, and those allow them", async () => {
  fullOnly();
  const lines = [
    ...["a", "b", "c"].map((name) => `sh check.sh --require env ${name}.js`),
    "for f in a.js b.js; do sh check.sh --require env $f; done",
    "for f in $(ls *.js); do sh check.sh $f; done",
    "sh build.sh one",
    "sh build.sh two",
    "node -e 'console.log(1)'",
  ];
  const calls = lines.map((line) => ({ name: "Bash", input: { command: line } }));
  const { command } = await scene(
    ({ results }) => (results.length > 0 ? results.map(({ isError }) => +isError).join("") : { calls }),
    {
      files: { "check.sh": "", "build.sh": "", "a.js": "" },
    },
  );
  const { stderr } = await command(["run", "go"]);
  const resume = suggested("resume", stderr);
  expect(resume.slice(3), stderr).toEqual(["--allow", "Bash(sh check.sh *)", "--allow", "Bash(sh build.sh *)"]);
  expect((await command(resume)).stdout).toContain("00000001");
});

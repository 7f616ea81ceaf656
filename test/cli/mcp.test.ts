// `brood mcp` as a process, driven by the official client.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { inspect, openRun } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { pageOf } from "../../src/cli/mcp/page.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { write } from "../support/repository.js";
import { CLI, latch, scene, statuses, until } from "../support/scene.js";

type Stage = Awaited<ReturnType<typeof scene>>;

const envOf = ({ home, server }: Stage) => ({
  PATH: process.env.PATH ?? "",
  HOME: home,
  BROOD_HOME: home,
  ...server.env,
});
const idIn = (text: string) => /^Run (\w+) /.exec(text)?.[1] as string;
/** Long enough for any run of these tests. */
const WAIT = { wait_seconds: 55 };

/** With `onForm`, the client can ask its user. */
async function connect(stage: Stage, { flags = [] as string[], protocol = "legacy", onForm = undefined as any } = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    {
      capabilities: onForm ? { elicitation: { form: {} } } : {},
      versionNegotiation: { mode: protocol === "legacy" ? protocol : { pin: protocol } },
    },
  );
  if (onForm) client.setRequestHandler("elicitation/create", ({ params }) => onForm(params));
  const args = [CLI, "mcp", ...flags];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: stage.cwd, env: envOf(stage) }),
  );
  onTestFinished(() => client.close());
  async function reply(name: string, input: Record<string, unknown>, options = {}) {
    const { content, isError = false } = await client.callTool({ name, arguments: input }, options);
    return { text: content[0].text as string, isError };
  }
  const expecting =
    (isError: boolean) =>
    async (name: string, input: Record<string, unknown> = {}, options = {}) => {
      const got = await reply(name, input, options);
      expect(got.isError, got.text).toBe(isError);
      return got.text;
    };
  return { client, ask: expecting(false), refusal: expecting(true) };
}

/** Writes the file that its item or prompt names, and says how that went. */
function writer({ prompt, item, turn, results }: ScriptedRequest) {
  const file = item ?? prompt;
  if (turn === 0) return { calls: [call("Write", { file_path: file, content: "x" })] };
  return `${file}: ${results[0]?.isError ? "denied" : "written"}`;
}

test("a client starts a map, hears of its progress, steers it, waits for it and reads all of its result", async () => {
  const held = latch();
  const report = (item: string) => `On ${item}: ${"é€ ".repeat(700)}end of ${item}`;
  const items = Array.from({ length: 12 }, (_, index) => `f${index}.txt`).sort();
  const stage = await scene(
    async ({ item = "", turn, lastText }) => {
      if (item !== items[0]) await held.opened;
      return turn === 0 ? report(item) : `Heard: ${lastText}`;
    },
    { files: Object.fromEntries(items.map((item) => [item, ""])) },
  );
  const { client, ask, refusal } = await connect(stage);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name).sort()).toEqual("map resume run send show status stop workflow".split(" "));

  const started = await ask("map", { prompt: "Read {item}", glob: ["*.txt"], wait_seconds: 0 });
  const run = idIn(started);
  expect(started).toMatch(/^Run \w+ running[^]*Wait for it with status/);
  const progress: { progress: number; message: string }[] = [];
  await until(() => stage.server.inFlight > 1);
  expect(await ask("status", { run, wait_seconds: 0 })).not.toContain("unconfirmed");
  const waiting = ask("status", { run, ...WAIT }, { onprogress: (notice) => progress.push(notice) });
  await until(() => progress.length > 1 && progress.at(-1)?.message.includes("1 of 12 children ended"));
  expect(progress[1]?.progress).toBeGreaterThan(progress[0]?.progress as number);
  expect(await ask("send", { run, agent: items[1], text: "Be brief." })).toContain(items[1]);
  await ask("stop", { run, agent: items[2] });
  held.open();

  let page = await waiting;
  expect(page).toContain("12 children: 11 completed, 1 cancelled");
  let whole = "";
  for (;;) {
    expect(Buffer.byteLength(page)).toBeLessThan(24_200);
    const [, text, next] = /^([^]*)\n\[For the rest, call show with (.*)]\n$/.exec(page) ?? [];
    whole += text ?? page;
    if (!next) break;
    page = await ask("show", JSON.parse(next));
  }
  expect(Buffer.byteLength(whole)).toBeGreaterThan(40_000);
  for (const item of items.slice(3)) expect(whole.split(`## ${item} (completed)\n${report(item)}\n`)).toHaveLength(2);
  expect(await ask("show", { run, agent: items[1] })).toMatch(/Heard: [^]*Be brief\./);
  expect(await ask("show", { run, part: "transcript", agent: 1 })).toContain(`end of ${items[0]}`);
  const cancelled = await ask("show", { run, part: "agents", status: "cancelled" });
  expect(items.filter((item) => cancelled.includes(item))).toEqual([items[2]]);
  expect(await ask("status")).toContain(run);
  expect(await refusal("send", { run, agent: 1, text: "More" })).toContain("is not at work in this server");
  expect(await refusal("status", { run: "nothing" })).toContain('No run starts with "nothing"');
  expect(await refusal("map", { prompt: "Read {item}" })).toContain("either glob or items");
});

test("a workflow is explained, run, and mended without paying twice", async () => {
  fullOnly();
  const stage = await scene(({ prompt }) => `${prompt}!`);
  const { ask, refusal } = await connect(stage);
  expect(await ask("workflow")).toMatch(/Call workflow with[^]*pipeline\(items[^]*- audit: /);
  const script = (end: string) =>
    `export const meta = { name: "w", description: "d" };\nconsole.log("under way");\nconst said = await agent(args.word);\n${end}`;
  expect(await refusal("workflow", { script: script("return (") })).toMatch(/script:\d/);
  const failed = await ask("workflow", { script: script("said.no.such;"), args: { word: "Hello" }, ...WAIT });
  expect(failed).toMatch(/script:4[^]*under way[^]*resume takes a mended script/);
  const mended = await ask("resume", { run: idIn(failed), script: script("return said;"), ...WAIT });
  expect(mended).toMatch(/^Run \w+ completed[^]*Result:\nHello!\n$/);
  expect(stage.server.requests).toHaveLength(1);
});

test("a caller can tighten the server's permissions and caps, and never widen them", async () => {
  fullOnly();
  const stage = await scene(writer);
  const outside = tempFolder({ "a.txt": "" });
  write(stage.home, { ".claude/commands/deploy.md": "---\nallowed-tools: Bash\n---\nThe user's own words" });
  const flags = ["--permission-mode=acceptEdits", "--max-budget-usd=5", "--max-agents=3", "--on-ask=deny"];
  const { ask, refusal } = await connect(stage, { flags });
  const map = (more: object) => ({ prompt: "Write {item}", ...WAIT, ...more });

  expect(await ask("map", map({ items: ["a", "b"], deny: ["Edit(b)"] }))).toMatch(/a: written[^]*b: denied/);
  const looking = await ask("map", map({ items: ["c", "d"], read_only: true, limit: 1 }));
  expect(await ask("resume", { run: idIn(looking), ...WAIT })).toContain("d: denied");
  expect(["a", "b", "c", "d"].filter((file) => existsSync(join(stage.cwd, file)))).toEqual(["a"]);
  expect(await ask("map", map({ items: ["e"], max_budget_usd: 0.000001 }))).toMatch(/paused[^]*higher max_budget_usd/);
  await ask("run", { prompt: "/deploy", ...WAIT });
  expect(stage.server.requests.at(-1)?.text).not.toContain("The user's own words");

  const spent = stage.server.requests.length;
  expect(await refusal("run", { prompt: "f", max_budget_usd: 6 })).toContain("this server allows 5 (--max-budget-usd)");
  expect(await refusal("run", { prompt: "f", permissionMode: "bypassPermissions" })).toContain("permissionMode");
  expect(await refusal("map", map({ items: [1, 2, 3, 4] }))).toContain("the cap is 3 agents");
  expect(await refusal("map", map({ glob: [`${outside}/*.txt`] }))).toMatch(/outside|matches no file/);
  expect(stage.server.requests).toHaveLength(spent);

  // Runs from a terminal, with more rights or in another folder.
  const items = [join(outside, "first"), join(outside, "second")];
  const wide = await stage.map({ items, limit: 1, permissionMode: "bypassPermissions", maxBudgetUsd: 99 }).result;
  expect(await ask("resume", { run: wide.session_id, ...WAIT })).toMatch(/first: written[^]*second: denied/);
  expect((await stage.command(["limits", wide.session_id, "--json"])).stdout).toContain('"maxBudgetUsd":5');
  const elsewhere = await stage.map({ items: ["g"], cwd: outside }).result;
  for (const tool of ["show", "status", "resume", "stop"])
    expect(await refusal(tool, { run: elsewhere.session_id })).toContain("is of another folder");
});

test.each([
  ["--max-budget-usd=0.5", "$0.50"],
  ["--max-budget-tokens=60000", "60000 tokens"],
])("all the runs of a server draw on its one budget: %s", async (flag, cap) => {
  fullOnly();
  // Each reply takes nearly all that it reserves, and the budget has room for a few.
  const stage = await scene(({ maxTokens }) => ({ text: "Done.", outputTokens: maxTokens - 1 }));
  const { ask } = await connect(stage, { flags: [flag] });
  const start = () => ask("map", { prompt: "Do {item}", items: ["a", "b"], ...WAIT });
  const together = await Promise.all([start(), start(), start()]);
  const asked = stage.server.requests.length;
  const paused = together.find((text) => /^Run \w+ paused/.test(text)) as string;
  for (const text of [paused, await start(), await ask("resume", { run: idIn(paused), ...WAIT })])
    expect(text).toContain(`together reached its budget of ${cap}`);
  expect(asked).toBeGreaterThan(1);
  expect(stage.server.requests).toHaveLength(asked);
  const { costUsd, usage } = stage.server.totals();
  if (flag.includes("usd")) expect(costUsd).toBeLessThanOrEqual(0.5);
  else expect(Object.values(usage).reduce((sum, count) => sum + count)).toBeLessThanOrEqual(60_000);
});

test("a run waits for the money that another has reserved", async () => {
  const held = latch();
  const stage = await scene(async ({ item }) => (item === "first" && (await held.opened), "Done."));
  const { ask } = await connect(stage, { flags: ["--max-budget-usd=0.25"] });
  await ask("map", { prompt: "Do {item}", items: ["first"], wait_seconds: 0 });
  await until(() => stage.server.requests.length === 1);
  const run = idIn(await ask("map", { prompt: "Do {item}", items: ["second"], wait_seconds: 0 }));
  await expect.poll(async () => statuses((await openRun(run, stage)).result), { timeout: 30_000 }).toEqual(["running"]);
  expect(stage.server.requests).toHaveLength(1);
  held.open();
  expect(await ask("status", { run, ...WAIT })).toMatch(/^Run \w+ completed/);
});

test("a caller gets no model that the budget cannot hold, and nothing that the user allowed in a run of their own", async () => {
  fullOnly();
  const stage = await scene(writer, { extraModels: ["unpriced"] });
  const forms: unknown[] = [];
  const onForm = (form: unknown) => (forms.push(form), { action: "accept", content: { answer: "always" } });
  const { ask, refusal } = await connect(stage, { onForm });
  for (const model of ["unpriced", "openai/gpt-5"])
    expect(await refusal("run", { prompt: "a", model })).toContain(`The model "${model}" is not available`);
  await ask("map", { prompt: "Write {item}", items: ["a"], model: "haiku", read_only: true, ...WAIT });
  expect(stage.server.requests[0]?.model).toContain("haiku");

  const canUseTool = () => ({ behavior: "allow" as const, rules: ["Edit"] });
  const { session_id: run } = await stage.map({ items: ["b", "c", "d"], limit: 1, canUseTool }).result;
  expect(await ask("resume", { run, limit: 1, ...WAIT })).toContain("c: written");
  expect(forms).toHaveLength(1);
  // What the user has since allowed through the client lasts.
  expect(await ask("resume", { run, ...WAIT })).toContain("d: written");
  expect(forms).toHaveLength(1);
});

test.each(["legacy", "2026-07-28"])("a question goes to the person through the client: %s", async (protocol) => {
  fullOnly();
  const stage = await scene(writer);
  const forms: string[] = [];
  const answers = [{ action: "cancel" }, { action: "accept", content: { answer: "yes" } }, { action: "decline" }];
  const onForm = ({ message }: { message: string }) => answers[forms.push(message) - 1] ?? answers[1];
  const { ask } = await connect(stage, { protocol, onForm });

  const open = await ask("run", { prompt: "a.txt", ...WAIT });
  expect(open).toMatch(/running[^]*1 question waits[^]*Only the user may answer/);
  expect(forms[0]).toMatch(/the parent asks to use Write\n.*a\.txt/);
  expect(await ask("status", { run: idIn(open), ...WAIT })).toContain("a.txt: written");
  expect(await ask("run", { prompt: "b.txt", ...WAIT })).toContain("b.txt: denied");

  // More questions than one call can carry.
  const items = Array.from({ length: 11 }, (_, index) => `${index}.txt`);
  const run = idIn(await ask("map", { prompt: "Write {item}", items, ...WAIT }));
  expect(await ask("status", { run, ...WAIT })).toContain("11 children: 11 completed");
  expect(forms).toHaveLength(14);
  expect(items.filter((item) => !existsSync(join(stage.cwd, item)))).toEqual([]);
  expect(stage.server.requests).toHaveLength(26);

  answers[forms.length] = { action: "cancel" };
  const unwanted = idIn(await ask("run", { prompt: "c.txt", ...WAIT }));
  expect(await ask("stop", { run: unwanted })).toMatch(/^Run \w+ cancelled[^]*resume continues it/);
  expect(forms).toHaveLength(15);
});

test("with a client that cannot ask, a question pauses the run; and an untrusted folder is named until it is trusted", async () => {
  fullOnly();
  const files = { ".claude/settings.json": '{ "permissions": { "allow": ["Bash(make *)"] } }' };
  const stage = await scene(writer, { files });
  const { ask, refusal } = await connect(stage);
  expect(await refusal("run", { prompt: "a.txt" })).toContain("brood trust");
  await stage.command(["trust"]);
  const paused = await ask("run", { prompt: "a.txt", ...WAIT });
  expect(paused).toMatch(/paused[^]*brood approve/);
  await stage.command(["approve", idIn(paused)]);
  expect(await ask("resume", { run: idIn(paused), ...WAIT })).toContain("a.txt: written");
});

test("standard output holds only the protocol, and when the client goes away the run can be resumed", async () => {
  fullOnly();
  const held = latch();
  const stage = await scene(async ({ item }) => (item === "slow" && (await held.opened), `Did ${item}`));
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "echo noise; echo noise >&2" }] }] };
  write(stage.home, { ".claude/settings.json": JSON.stringify({ hooks }), ".claude/agents/broken.md": "---\n[" });
  const env = { ...envOf(stage), BROOD_MAX_TURN: "3" };
  const child = spawn(process.execPath, [CLI, "mcp"], { cwd: stage.cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const send = (id: number, method: string, params: object) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);

  send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } });
  child.stdin.write('not JSON\n{"nor":"a message"}\n');
  send(2, "tools/call", { name: "map", arguments: { prompt: "Do {item}", items: ["quick", "slow"], wait_seconds: 0 } });
  await until(() => lines.length === 2 && stage.requestsOf("slow").length > 0);
  const run = idIn(JSON.parse(lines[1] as string).result.content[0].text);
  await expect.poll(async () => statuses((await openRun(run, stage)).result)[0], { timeout: 30_000 }).toBe("completed");
  child.stdin.end();
  expect(await once(child, "close")).toEqual([0, null]);
  expect(lines.map((line) => JSON.parse(line).id)).toEqual([1, 2]);

  held.open();
  const { ask } = await connect(stage);
  expect(await ask("resume", { run, ...WAIT })).toMatch(/Did quick[^]*Did slow/);
  expect(stage.requestsOf("quick")).toHaveLength(1);
});

test("brood's agents do not get the server that the user added for Claude Code", async () => {
  const mcpServers = {
    brood: { command: "brood", args: ["mcp", "--sandbox"] },
    fetched: { command: "npx", args: ["-y", "brood@1.2", "mcp"] },
    cloned: { command: "node", args: ["/src/brood/dist/cli.js", "mcp"] },
    other: { command: "/src/brood/tracker", args: ["mcp"] },
  };
  const cwd = tempFolder({ ".mcp.json": JSON.stringify({ mcpServers }) });
  const { mcp_servers: servers } = await inspect({ cwd, home: tempFolder(), settingSources: ["project"] });
  expect(servers.map(({ name }) => name)).toEqual(["other"]);
});

test("pages fit their size, and together are the whole text", () => {
  const line = fc.string({ unit: fc.constantFrom("a", " ", "é", "€", "😀", "\n"), maxLength: 60 });
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 4, max: 80 }), (lines, maxBytes) => {
      let whole = "";
      for (let offset: number | undefined = 0; offset !== undefined; ) {
        const { text, next } = pageOf(lines, offset, maxBytes);
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes);
        [whole, offset] = [whole + text, next];
      }
      expect(whole).toBe(lines.map((each) => `${each}\n`).join(""));
    }),
    { seed: 19 },
  );
});

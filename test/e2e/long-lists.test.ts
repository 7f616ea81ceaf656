import { resume } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { largeSetup } from "../../bench/setup/files.js";
import { providerScene } from "../model/fronts.js";
import { WAYS } from "../support/providers/index.js";
import { collect, delegating, scene, task } from "../support/scene.js";

const files = largeSetup();
const setUp = { settingSources: ["project" as const], trust: true };
const through = (name: string, input: unknown = {}) => call("ToolCall", { name: `mcp__tracker__${name}`, input });
const sizeOf = ({ usage }: any) =>
  usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;

test("a child finds and uses tools, skills and types, while its first request stays small and its prefix the same", async () => {
  const turns = [
    [call("ToolSearch", { query: "listing issues" }), call("ToolSearch", { query: "debug Rust" })],
    [
      through("list_issue", { owner: "ada" }),
      call("Skill", { skill: "rust-debugger-guide" }),
      task("help", { subagent_type: "rust-debugger" }),
    ],
    [call("mcp__tracker__get_issue", {}), call("ToolSearch", { query: "select:mcp__tracker__get_team,rust-tutor" })],
  ];
  const { map, requestsOf, options } = await scene(
    ({ item, turn }) => (item === "work" && turns[turn] ? { thinking: "Hm.", calls: turns[turn] } : "Done."),
    { files },
  );
  await map({ items: ["bare"] }).result;
  const { session_id, status } = await map({ items: ["work"], allow: ["mcp__tracker"], ...setUp }).result;
  expect(status).toBe("completed");
  const requests = requestsOf("work");
  expect(sizeOf(requests[0])).toBeLessThan(2 * sizeOf(requestsOf("bare")[0]));
  const said = requests.slice(1).map(({ results }) => results.map(({ text }) => text));
  expect(said[0]?.[0]).toMatch(/^# MCP tools.*\n- mcp__tracker__list_issue: .*\n {2}input: .*"owner"/);
  expect(said[0]?.[1]).toMatch(/# skills.*\n- rust-debugger-guide: [^]*# agent types.*\n- rust-debugger: /);
  expect(said[1]).toEqual([
    'list issue {"owner":"ada"}',
    expect.stringContaining("Steps of a rust-debugger."),
    expect.stringContaining("Done."),
  ]);
  expect(requestsOf("help")[0]?.system).toContain("You are a rust-debugger.");
  expect(said[2]?.[0]).toBe("get issue {}");
  expect(said[2]?.[1]?.match(/^- [\w-]+/gm)).toEqual(["- mcp__tracker__get_team", "- rust-tutor"]);
  for (const [index, { body, usage }] of requests.slice(1).entries()) {
    expect([body.system, body.tools]).toEqual([requests[0]?.body.system, requests[0]?.body.tools]);
    expect(usage.cache_read_input_tokens).toBeGreaterThan(0.9 * sizeOf(requests[index]));
  }
  expect(await resume(session_id, options).result).toMatchObject({ status: "completed" });
});

test("rules, hooks and an agent's limits see the tool itself, and a search shows only what the agent may use", async () => {
  const parent = delegating(
    through("delete_issue"),
    through("create_issue"),
    through("get_issue"),
    through("list_issue", '{"id":"7"}'),
    call("ToolCall", { name: "Bash", input: { command: "true" } }),
    call("ToolSearch", { query: "", kind: "tool" }),
    task("look", { subagent_type: "explore" }),
  );
  const child = delegating(call("ToolSearch", { query: "" }), through("update_issue"));
  const { run, requestsOf } = await scene((request) => (request.prompt === "lead" ? parent : child)(request), {
    files,
  });
  const hooks = {
    PreToolUse: [{ matcher: "mcp__tracker__get_issue", hooks: [() => ({ decision: "block" as const })] }],
  };
  const rules = { deny: ["mcp__tracker__delete_*"], allow: ["mcp__tracker__list_issue", "mcp__tracker__update_issue"] };
  const { of } = await collect(run({ ...setUp, ...rules, hooks }));
  const textsOf = (name: string) => requestsOf(name)[1]!.results.map(({ text }) => text);
  expect(textsOf("lead").slice(0, 5)).toEqual(
    [
      /denied by a rule/,
      /Permission denied.*create_issue/,
      /A hook blocked/,
      /^list issue {"id":"7"}/,
      /Call other tools directly/,
    ].map((it) => expect.stringMatching(it)),
  );
  expect(textsOf("lead")[5]).toMatch(/^(?!.*delete_).*update_issue/s);
  expect(textsOf("look")).toEqual([
    expect.stringMatching(/^(?!.*(update_|agent types)).*list_issue/s),
    expect.stringContaining("There is no tool named"),
  ]);
  expect(of("tool_call")[0]?.name).toBe("mcp__tracker__delete_issue");
});

test("a call in the wrong form is corrected for a tool that is not listed too, before hooks see it", async () => {
  const parent = delegating(through("list_issue", { Owner: "ada", page: "2" }));
  const { run, requestsOf } = await scene(parent, { files });
  const seen: unknown[] = [];
  const hooks = { PreToolUse: [{ hooks: [({ tool_input }: any) => void seen.push(tool_input)] }] };
  await run({ ...setUp, allow: ["mcp__tracker"], hooks }).result;
  expect(requestsOf("lead")[1]?.results[0]?.text).toBe('list issue {"owner":"ada","page":2}');
  expect(seen).toEqual([{ owner: "ada", page: 2 }]);
});

test.each(Object.entries(WAYS))("a tool is found and called through %s", async (_name, way) => {
  const turns = [[call("ToolSearch", { query: "list issues" })], [through("list_issue", { owner: "ada" })]];
  const { run, reach } = await providerScene(
    ({ turn, results }) => (turns[turn] ? { thinking: "Hm.", calls: turns[turn] } : results[0]!.text),
    { files: { ".mcp.json": files[".mcp.json"] } },
  );
  await reach(way);
  const given = { model: way.model, apiKey: undefined, baseURL: undefined, allow: ["mcp__tracker"] };
  expect(await run({ ...setUp, ...given }).result).toMatchObject({ result: 'list issue {"owner":"ada"}' });
});

test("an agent type that a rule denies is neither listed nor found", async () => {
  const { map, requestsOf } = await scene(
    ({ turn }) => (turn === 0 ? { calls: [call("ToolSearch", { query: "", kind: "agent" })] } : "Done."),
    { files },
  );
  await map({ items: ["work"], deny: ["Agent(rust-debugger)", "Task(Explore)"], ...setUp }).result;
  const [first, second] = requestsOf("work");
  expect(first?.system).toContain("- general");
  expect(first?.system).not.toContain("- explore:");
  expect(second?.results[0]?.text).toContain("rust-tutor");
  expect(second?.results[0]?.text).not.toContain("rust-debugger");
});

test("short lists are sent whole", async () => {
  const few = Object.fromEntries(Object.entries(files).filter(([path]) => path.includes("rust-tester")));
  const { run, server } = await scene(() => "Done.", { files: few });
  await run(setUp).result;
  expect(server.requests[0]?.toolNames).not.toContain("ToolSearch");
  expect(server.requests[0]?.system).toContain("- rust-tester: An expert");
  expect(JSON.stringify(server.requests[0]?.body.tools)).toContain("- rust-tester-guide: An expert");
});

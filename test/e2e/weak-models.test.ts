import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, test } from "vitest";
import { holdsTextCall } from "../../src/loop/text-calls.js";
import { withoutThinking } from "../../src/transcript/block-text.js";
import { read } from "../support/repository.js";
import { collect, scene, statuses } from "../support/scene.js";

/** A model that gives `replies` in turn, and the last of them from then on. */
const giving = (...replies: ScriptedReply[]) =>
  scene(({ turn }) => replies[Math.min(turn, replies.length - 1)] as ScriptedReply, { files: { "a.txt": "alpha" } });

describe("input whose meaning is plain", () => {
  test("starts the children of a list that came as a string, and is sent back as it was written", async () => {
    const input = { description: "each", prompt: "do {item}", items: '["a", "b"]' };
    const stage = await scene(({ item, turn }) => item ?? (turn === 0 ? { calls: [call("Task", input)] } : "Both."));
    expect(statuses(await stage.run().result)).toEqual(["completed", "completed"]);
    expect(stage.requestsOf("lead")[1]?.results[0]?.input).toEqual(input);
  });

  test("is what rules judge, and what counts as an open todo", async () => {
    const todos = JSON.stringify([{ content: "the rest", status: "Pending" }]);
    const calls = [call("read", { path: "a.txt" }), call("TodoWrite", { todos })];
    const stage = await giving({ calls }, "I stop here.");
    const result = await stage.run({ deny: ["Read(./a.txt)"] }).result;
    expect(result.permission_denials).toMatchObject([{ tool_name: "Read", tool_input: { file_path: "a.txt" } }]);
    expect(result.agents[0]).toMatchObject({ cause: "open_todos", open_todos: ["the rest"] });
  });

  test("may be encoded twice", async () => {
    const rawInput = JSON.stringify(JSON.stringify({ file_path: "a.txt" }));
    const stage = await giving({ calls: [{ name: "Read", rawInput }] }, "Read it.");
    await stage.run().result;
    expect(stage.server.requests[1]?.results[0]?.text).toContain("alpha");
  });
});

test("an error advises no tool that the agent lacks", async () => {
  const stage = await giving({ calls: [call("Read", { file_path: "b.txt" })] }, "It is missing.");
  for (const builtinTools of [["Read"], ["Read", "Glob"]]) await stage.run({ builtinTools }).result;
  expect(stage.server.requests.flatMap(({ results }) => results.map(({ text }) => text))).toEqual([
    "b.txt does not exist.",
    expect.stringContaining("with Glob"),
  ]);
});

describe("a call that is written as text", () => {
  const XML = "I will write it.\n<function=Write>\n<parameter=file_path>b.txt</parameter>\n</function>";
  const JSON_CALL = '{"name": "Write", "arguments": {"file_path": "b.txt"}}';
  const TOOLS = [{ name: "Write" }];

  test("is asked for again, with a warning that says what to set", async () => {
    const stage = await giving(XML, { calls: [call("Write", { file_path: "b.txt", content: "beta" })] }, "Done.");
    const { result, of } = await collect(stage.run({ permissionMode: "acceptEdits" }));
    expect([result.status, result.result, read(stage.cwd, "b.txt")]).toEqual(["completed", "Done.", "beta"]);
    expect(of("warning").map(({ message }) => message)).toEqual([expect.stringContaining("--jinja")]);
  });

  test.for([
    ["keeps coming", [XML], 3],
    ["is followed by a claim that the work is done", [XML, "I have written b.txt."], 2],
  ] as const)("fails the run if it %s", async ([, replies, requests]) => {
    const { command, server } = await giving(...replies);
    const { code, stdout } = await command(["run", "--json", "Write b.txt"]);
    expect([code, JSON.parse(stdout).cause, server.requests.length]).toEqual([1, "calls_as_text", requests]);
  });

  test("may turn out to be a quotation", async () => {
    const quoted = `\`\`\`\n${XML}\n\`\`\`\nThat is what the log holds.`;
    expect(await (await giving(XML, quoted)).run().result).toMatchObject({ status: "completed", result: quoted });
  });

  test.for([
    `<tool_call>\n${JSON_CALL}\n</tool_call>`,
    `<tool_call>[${JSON_CALL}]</tool_call>`,
    "<tool_call>Write\n<arg_key>file_path</arg_key>",
    `[TOOL_CALLS][${JSON_CALL}]`,
    `<|python_tag|>${JSON_CALL}`,
    '<function_calls>\n<invoke name="Write">',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function",
    JSON_CALL,
    `Here goes:\n\`\`\`json\n${JSON.stringify(JSON.parse(JSON_CALL), null, 2)}\n\`\`\``,
  ])("is known in %j, by an agent that has tools", (said) => {
    expect([holdsTextCall(said, TOOLS), holdsTextCall(said, [])]).toEqual([true, false]);
  });

  test.for([
    ["The parser looks for `<function=Write>`, and for a <tool_call> tag.", undefined],
    ['{"name": "weather", "arguments": {}}', undefined],
    [`${JSON_CALL}\nThat is the first line of the log.`, undefined],
    ['{"found": "<function=Write>"}', { type: "object" }],
    [JSON_CALL, { required: ["name", "arguments"] }],
  ] as const)("is not seen in %j", ([said, schema]) => {
    expect(holdsTextCall(said, TOOLS, schema)).toBe(false);
  });
});

describe("thinking that is left in the text", () => {
  test("is no part of an answer in JSON", async () => {
    const stage = await giving('<think>\nPerhaps {"n": 1}?\n</think>\n\n{"n": 2}');
    const result = await stage.run({ jsonSchema: { type: "object" } }).result;
    expect([result.structured_output, stage.server.requests.length]).toEqual([{ n: 2 }, 1]);
  });

  const cut = (text: string): ScriptedReply => ({ text, stopReason: "max_tokens" });
  test.for([
    ["was cut off", [cut("<think>Hm, so"), "on.</think>The answer."]],
    ["begins again after a cut", [cut("<think>Hm.</think>The ans"), "<think>Go on.</think>wer."]],
    ["is all that there is", ["<think>Hm.</think>", "The answer."]],
  ] as const)("nor of an answer in words, if it %s", async ([, replies]) => {
    expect((await (await giving(...replies)).run().result).result).toBe("The answer.");
  });

  test("is known with no opening tag, and not where the tags are quoted", () => {
    expect(["Hm.\n</think>\n\nYes.", "[THINK]Hm.[/THINK]Yes."].map(withoutThinking)).toEqual(["Yes.", "Yes."]);
    const quoting = ["It writes\n<think>\nso\n</think>\n\nfirst.", "```\n</think>\n\n```", "Strip </think>\n\nthere."];
    expect(quoting.map(withoutThinking)).toEqual(quoting);
  });
});

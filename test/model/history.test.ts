import { defineTool, resume, run } from "brood";
import { call } from "brood/testing";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { assumedInfo } from "../../src/model/catalog.js";
import type { ModelRequest } from "../../src/model/client.js";
import { incomplete } from "../../src/model/faults.js";
import { COMMON_RULES, fitRequest, type RequestRules, SHORT_IDS, sendFitted } from "../../src/model/fit.js";
import { text, toolResult } from "../../src/transcript/content.js";
import { blocksOf, type Entry, makeEntry } from "../../src/transcript/entry.js";
import { UNANNOUNCED, WAYS } from "../support/providers/index.js";
import { collect, statuses, task, until } from "../support/scene.js";
import { PNG, providerScene } from "./fronts.js";

const todo = call("TodoWrite", { todos: [] });

test("one history passes through every provider and back, though it holds a name that the model made up", async () => {
  const { reach, unkeyed } = await providerScene(({ turn, results }) =>
    results.length > 0
      ? `answer ${turn}`
      : { thinking: `thought ${turn}`, text: "On it.", calls: [todo, call("multi_tool_use.parallel")] },
  );
  const ways = [
    ...Object.values(WAYS),
    UNANNOUNCED.deepseek,
    UNANNOUNCED.mistral,
    UNANNOUNCED.gemini,
    WAYS.google,
    WAYS.anthropic,
  ];
  let runId: string | undefined;
  for (const [index, way] of ways.entries()) {
    const front = await reach(way);
    const options = {
      ...unkeyed,
      prompt: `job ${index}`,
      model: way.model,
      childModel: way.model,
      smallModel: way.model,
    };
    const result = await (runId ? resume(runId, options) : run(options)).result;
    runId = result.session_id;
    expect([way.model, result.errors, result.result]).toEqual([way.model, undefined, `answer ${index * 2 + 1}`]);
    if (!way.model.startsWith("openai")) expect(front.refused).toEqual([]);
    // Whoever wrote it gets its reasoning back, however many others have spoken since.
    if (index >= ways.length - 2) expect(front.returned).toContain(`thought ${ways.indexOf(way) * 2}`);
  }
});

test("a child on a model that a Task call chose goes on with the new provider after a resume", async () => {
  let hangs = true;
  const { reach, unkeyed, requestsOf } = await providerScene(({ prompt, turn, model }) => {
    if (prompt === "lead") return turn === 0 ? { calls: [task("child", { model: "haiku" })] } : "done";
    return turn === 0 ? { thinking: "hm", calls: [todo] } : hangs ? { fault: "hang" } : model;
  });
  await reach(WAYS.anthropic);
  const stop = new AbortController();
  const first = run({ ...unkeyed, prompt: "lead", signal: stop.signal }).result;
  await until(() => requestsOf("child").length === 2);
  stop.abort();
  hangs = false;
  await reach(WAYS.google);
  const result = await resume((await first).session_id, { ...unkeyed, model: WAYS.google.model }).result;
  expect(result.agents[1]).toMatchObject({
    status: "completed",
    summary: "gemini-3.5-flash",
    model: WAYS.google.model,
  });
});

test("the parent, its children and the small model may each be at another provider, whose key only it gets", async () => {
  const { reach, unkeyed, server } = await providerScene(({ prompt, turn }) =>
    prompt === "lead" && turn === 0 ? { calls: [task("child")] } : "fine",
  );
  const fronts = [await reach(WAYS["openai-responses"]), await reach(WAYS.mistral), await reach(WAYS.bedrock)];
  const models = {
    model: WAYS["openai-responses"].model,
    childModel: WAYS.mistral.model,
    smallModel: WAYS.bedrock.model,
  };
  const result = await run({ ...unkeyed, ...models, prompt: "lead", apiKey: "meant-for-anthropic-alone" }).result;
  expect([statuses(result), fronts.flatMap(({ refused }) => refused)]).toEqual([["completed"], []]);
  expect(server.requests.map(({ model }) => model)).toEqual(["gpt-6.1-sol", "mistral-medium-3-5", "gpt-6.1-sol"]);
});

test.for(["openai-responses", "google", "mistral"] as const)(
  "%s can call each of 140 tools with no search, whose names are too long and whose schemas it would refuse",
  async (name) => {
    const names = Array.from({ length: 140 }, (_, n) => `mcp__a_server__${"very_".repeat(12)}long_${n}`);
    const odd = { list: { type: "array" }, size: { enum: [1, "many"] }, more: { $ref: "#/properties/list" } };
    const input = z.object(
      Object.fromEntries(Object.entries(odd).map(([key, schema]) => [key, z.unknown().meta(schema).optional()])),
    );
    const tools = names.map((name) =>
      defineTool({ name, description: "Names itself.", input, readOnly: true, run: () => `I am ${name}` }),
    );
    const { reach, unkeyed, server } = await providerScene(({ turn, toolNames, results }) => {
      const calls = [
        call(toolNames.find((each) => each.includes("long_0_"))!),
        call("CallTool", { name: names[139], input: { list: [] } }),
      ];
      return turn === 0 ? { calls } : results.map((result) => result.text).join();
    });
    const { refused } = await reach(WAYS[name]);
    const { result, of } = await collect(
      run({ ...unkeyed, prompt: "lead", model: WAYS[name].model, tools, env: { ENABLE_TOOL_SEARCH: "false" } }),
    );
    expect([refused, result.result]).toEqual([[], `I am ${names[0]},I am ${names[139]}`]);
    expect(of("tool_call").map((event) => event.name)).toEqual([names[0], names[139]]);
    expect(server.requests[1]?.system).toContain(names[139]);
    expect(server.requests[1]?.results.map((each) => each.name)[1]).toBe("CallTool");
  },
);

describe("a model that takes no images", () => {
  const looking = (error: { status: number; message: string }) =>
    providerScene(
      ({ turn, body, results }) => {
        if (turn === 0) return { calls: [call("Read", { file_path: "shot.png" })] };
        return JSON.stringify(body).includes('"type":"image"') ? { error } : results[0]!.text;
      },
      { files: { "shot.png": PNG } },
    );

  test.for([
    [400, "Invalid content type. image_url is only supported by certain models.", 3],
    [404, "No endpoints found that support image input", 3],
    [500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj", 3],
    [500, "Internal Server Error", 5],
  ] as const)("goes on without one, and is told so, after %i %s", async ([status, message, requests]) => {
    const { reach, unkeyed, server } = await looking({ status, message });
    await reach(WAYS.ollama);
    const { result, of } = await collect(run({ ...unkeyed, prompt: "lead", model: WAYS.ollama.model }));
    expect([result.result, server.requests.length]).toEqual([expect.stringContaining("could not see it"), requests]);
    expect(of("warning")).toMatchObject([{ message: expect.stringContaining("refused an image") }]);
  });

  test("is not what Claude is taken for in an outage", async () => {
    const { run: start, server } = await looking({ status: 500, message: "Internal Server Error" });
    expect((await start({ waitOutage: 0 }).result).status).toBe("paused");
    expect(JSON.stringify(server.requests.at(-1)?.body)).toContain('"type":"image"');
  });
});

test("whatever names and ids a history holds, what is sent keeps to the rules, and grows only at its end", async () => {
  const word = fc.oneof(
    fc.constantFrom("call_0", "Read", "abcdefghi", "functions.Read:0"),
    fc.string({ unit: "binary", maxLength: 90, size: "max" }),
  );
  const round = fc.uniqueArray(fc.record({ id: word, name: word }), {
    selector: ({ id }) => id,
    minLength: 1,
    maxLength: 3,
  });
  const sent = async (rounds: { id: string; name: string }[][], rules: RequestRules) => {
    const entries = rounds.flatMap((calls) => [
      makeEntry(
        0,
        "reply",
        calls.map((each) => ({ type: "tool_use", ...each, input: {} })),
      ),
      ...calls.map(({ id }) => makeEntry(0, "result", [toolResult(id, "ok")])),
    ]);
    const request = {
      model: assumedInfo("any"),
      system: "",
      tools: [],
      entries: [makeEntry(0, "prompt", [text("go")]), ...entries],
    };
    let blocks: ReturnType<typeof blocksOf> = [];
    const send = async (fitted: ModelRequest) => {
      blocks = fitted.entries.flatMap(blocksOf);
      return incomplete("");
    };
    await sendFitted(rules, send, request as never, {} as never);
    return blocks;
  };
  await fc.assert(
    fc.asyncProperty(
      fc.array(round, { minLength: 1, maxLength: 4 }),
      fc.constantFrom(COMMON_RULES, SHORT_IDS),
      async (rounds, rules) => {
        const blocks = await sent(rounds, rules);
        const calls = blocks.filter((block) => block.type === "tool_use");
        const ids = calls.map(({ id }) => id);
        expect(calls.filter(({ id, name }) => !rules.callId.test(id) || !rules.toolName.test(name))).toEqual([]);
        expect(new Set(ids).size).toBe(rounds.flat().length);
        expect(blocks.flatMap((block) => (block.type === "tool_result" ? block.tool_use_id : []))).toEqual(ids);
        const earlier = await sent(rounds.slice(0, -1), rules);
        expect(blocks.slice(0, earlier.length)).toEqual(earlier);
      },
    ),
  );
});

test("a history that grows, is cut and changes model is fitted as if it had never been seen", () => {
  const step = fc.record({
    id: fc.constantFrom("a", "b", "no good"),
    cut: fc.nat(2),
    model: fc.constantFrom("one", "one", "other"),
  });
  const tools: never[] = [];
  const fitted = (entries: Entry[], model: string) =>
    fitRequest({ model: assumedInfo(model), system: "", tools, entries } as never, COMMON_RULES).entries.map(blocksOf);
  const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
    const entries = [makeEntry(0, "prompt", [text("go")])];
    for (const { id, cut, model } of steps) {
      if (cut === 2) entries.splice(1, 2);
      const reply = makeEntry(0, "reply", [
        { type: "thinking", thinking: "hm", signature: "s" },
        { type: "tool_use", id, name: "Read", input: {} },
      ]);
      entries.push({ ...reply, boundTo: model }, makeEntry(0, "result", [toolResult(id, "ok")]));
      const unseen = entries.map((entry) => ({ ...entry }));
      expect(fitted(entries, model)).toEqual(fitted(unseen, model));
    }
  });
  fc.assert(property, { seed: 18 });
});

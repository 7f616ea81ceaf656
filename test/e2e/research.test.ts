import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { LLMock } from "@copilotkit/aimock";
import { run } from "brood";
import { call } from "brood/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { delegating, scene, statuses, task } from "../support/scene.js";

async function site() {
  const hits: unknown[] = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    const words = request.url === "/long" ? "<p>Filler that goes on.</p>".repeat(5000) : "";
    response.setHeader("content-type", "text/html").end(`<title>Tides</title><h1>The moon does it</h1>${words}`);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { hits, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describe("the web", () => {
  test("what children fetch is saved and listed, a long page is cut down by the small model, and an invented URL is flagged", async () => {
    const { url } = await site();
    const { run, server } = await scene((request) => {
      const { prompt, item, turn, toolNames } = request;
      if (toolNames.length === 0) return "THE GIST";
      if (prompt === "lead") return delegating(task("read {item}", { items: ["short", "long"] }))(request);
      return turn === 0
        ? { calls: [call("WebFetch", { url: `${url}/${item}`, prompt: "why tides" })] }
        : `See ${url}/${item} and (${url}/invented).`;
    });
    const result = await run({ allow: ["WebFetch(domain:127.0.0.1)"] }).result;

    const told = (item: string) => server.requests.findLast((request) => request.item === item)?.results[0]?.text;
    expect([told("short"), told("long")]).toEqual([
      expect.stringContaining("# The moon does it"),
      expect.stringContaining("THE GIST"),
    ]);
    expect(result.agents[2]).toMatchObject({ sources: [{ url: `${url}/long` }], unverified_urls: [`${url}/invented`] });
    expect(readFileSync(result.agents[2]?.sources[0]?.path as string, "utf8").match(/Filler/g)).toHaveLength(5000);
    expect(result.result).toContain(`cited_but_never_retrieved="${url}/invented"`);
    expect(result.agents[0]?.unverified_urls).toEqual([`${url}/invented`]);
    expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);
  });

  test("a private address is out of reach until a rule names it, whatever else is allowed", async () => {
    const { url, hits } = await site();
    const { run } = await scene(delegating(call("WebFetch", { url, prompt: "x" })));
    for (const options of [{}, { allow: ["WebFetch"] }, { permissionMode: "bypassPermissions" as const }]) {
      expect((await run(options).result).permission_denials).toHaveLength(1);
    }
    expect(hits).toEqual([]);
  });

  test("a search is priced, reserved beforehand, and its results are sources", async () => {
    const found = { url: "https://tides.example/moon", title: "Tides" };
    const { run, server } = await scene((request) => {
      if (request.toolNames.includes("WebSearch"))
        return delegating(call("WebSearch", { query: "why tides" }))(request);
      return {
        searches: [
          { query: "tides", results: [found] },
          { query: "moon", results: [] },
        ],
        text: "The moon.",
      };
    });
    const result = await run({ allow: ["WebSearch"] }).result;
    expect(result.agents[0]).toMatchObject({
      sources: [found],
      unverified_urls: [],
      summary: expect.stringContaining("The moon."),
    });
    expect(result.modelUsage["claude-haiku-5-5"]?.webSearchRequests).toBe(2);
    expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);

    const before = server.totals().costUsd;
    expect((await run({ allow: ["WebSearch"], model: "haiku", maxBudgetUsd: 0.015 }).result).status).toBe("paused");
    expect(server.totals().costUsd - before).toBeLessThanOrEqual(0.015);
  });
});

describe("structured results", () => {
  const jsonSchema = {
    type: "object",
    properties: { bugs: { type: "integer" } },
    required: ["bugs"],
    additionalProperties: false,
  };

  test("an answer that does not fit is sent back with the cause, and one that fits is data", async () => {
    const { run, server } = await scene(
      ({ turn }) => ["There are 3.", '{"bugs": "3", "more": 1}', 'Here:\n```json\n{ "bugs": 3 }\n```'][turn] as string,
    );
    expect(await run({ jsonSchema }).result).toMatchObject({
      status: "completed",
      result: '{"bugs":3}',
      structured_output: { bugs: 3 },
    });
    expect(server.requests.map(({ lastText }) => lastText)).toEqual([
      expect.stringContaining('"required":["bugs"]'),
      expect.stringContaining("not JSON"),
      expect.stringMatching(/"more".*\/bugs must be integer/),
    ]);
  });

  test("the retries are bounded", async () => {
    const { run, server } = await scene(() => "{}");
    expect(await run({ jsonSchema }).result).toMatchObject({
      status: "failed",
      subtype: "error_max_structured_output_retries",
    });
    expect(server.requests).toHaveLength(4);
  });

  test("each item of a map, and a child with an output_schema, has its own, whole even past the report's cap", async () => {
    const list = Array.from({ length: 500 }, (_, index) => index);
    const { run, map } = await scene((request) => {
      if (request.prompt === "lead")
        return delegating(
          task("list", { output_schema: { type: "array" } }),
          task("bad", { output_schema: { type: "nonsense" } }),
        )(request);
      return JSON.stringify(request.item ? { bugs: request.item.length } : list);
    });
    expect(
      (await map({ items: ["a", "bb"], jsonSchema }).result).agents.map(({ structured_output }) => structured_output),
    ).toEqual([null, { bugs: 1 }, { bugs: 2 }]);
    const result = await run({ summaryTokens: 50 }).result;
    expect(result.agents.slice(1).map(({ structured_output }) => structured_output)).toEqual([list]);
    expect(result.result).toContain("JSON Schema is not valid");
    await expect(run({ jsonSchema: { type: 7 } }).result).rejects.toThrow(/--json-schema.*not valid/);
  });
});

describe("against aimock, a server that we did not write", () => {
  async function aimock() {
    const mock = new LLMock({ port: 0, host: "127.0.0.1" });
    const calling = (...calls: { name: string; input: unknown }[]) => ({
      toolCalls: calls.map(({ name, input }) => ({ name, arguments: JSON.stringify(input) })),
    });
    mock.on({ toolResultContains: "the word is" }, { content: "Both children found the word." });
    mock.on({ toolResultContains: "swordfish" }, { content: "the word is swordfish" });
    mock.on({ userMessage: "Find the word" }, calling(call("Read", { file_path: "word.txt" })));
    mock.on({ userMessage: "Ask two children" }, calling(task("Find the word, first"), task("Find the word, second")));
    await mock.start();
    onTestFinished(() => mock.stop());
    const options = {
      prompt: "Ask two children",
      apiKey: "dummy",
      baseURL: mock.url,
      home: tempFolder(),
      cwd: tempFolder({ "word.txt": "swordfish" }),
    };
    return { mock, options: { ...options, openai: { apiKey: "dummy", baseURL: mock.url } } };
  }

  test.each([
    [{}, ["/v1/messages"]],
    [{ model: "openai/gpt-4o" }, ["/v1/chat/completions"]],
    [{ childModel: "openai/gpt-4o" }, ["/v1/messages", "/v1/chat/completions"]],
    [{ model: "openai/gpt-4o", childModel: "sonnet" }, ["/v1/chat/completions", "/v1/messages"]],
  ])("a delegating run completes with %o", async (models, paths) => {
    const { mock, options } = await aimock();
    const result = await run({ ...options, ...models }).result;
    expect(result.result).toBe("Both children found the word.");
    expect(result.agents.slice(1).map(({ summary }) => summary)).toEqual([
      "the word is swordfish",
      "the word is swordfish",
    ]);
    expect([...new Set(mock.getRequests().flatMap(({ method, path }) => (method === "POST" ? path : [])))]).toEqual(
      paths,
    );
  });

  test("a price and a window that the user sets make the dollar cap apply", async () => {
    const { options } = await aimock();
    const priced = {
      ...options,
      model: "openai/gpt-4o",
      models: { "openai/gpt-4o": { input: 2, output: 8, window: 50_000 } },
    };
    const result = await run({ ...priced, maxBudgetUsd: 5 }).result;
    expect([statuses(result), result.modelUsage["openai/gpt-4o"]?.contextWindow]).toEqual([
      ["completed", "completed"],
      50_000,
    ]);
    const { input_tokens, output_tokens } = result.usage;
    expect(result.total_cost_usd).toBeCloseTo((input_tokens * 2 + output_tokens * 8) / 1e6, 9);
    expect((await run({ ...priced, maxBudgetUsd: 0.001 }).result).status).toBe("paused");
  });
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { resume } from "brood";
import { call, type ScriptedMessage, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { collect, delegating, recordsOf, scene, task } from "../support/scene.js";

const files = { page: "some words on a page\n".repeat(400) };
const read = call("Read", { file_path: "page" });
const note = "A long note on what was found. ".repeat(250);
const isSummary = ({ toolNames }: ScriptedRequest) => toolNames.length === 0;

/** A script for an agent that gives `reply` so many times and then reports, while `summary` answers for the small model. */
function working(
  rounds: number,
  reply: ScriptedMessage,
  summary: (request: ScriptedRequest) => ScriptedReply = () => "SUMMARY",
) {
  let done = 0;
  // The very same Read again and again would end the agent.
  const varied = () => ({
    ...reply,
    calls: reply.calls?.map((each) => (each === read ? call("Read", { file_path: "page", limit: 1000 + done }) : each)),
  });
  return (request: ScriptedRequest) =>
    isSummary(request) ? summary(request) : done++ < rounds ? varied() : `report on ${request.prompt}`;
}

test("a child reads ten times its window and still reports on its task, with no request over the window", async () => {
  const { map, server } = await scene(
    working(100, { thinking: "on", text: "One page more. ".repeat(40), calls: [read] }),
    { files, contextWindow: 20_000 },
  );
  const { result, of } = await collect(map({ prompt: "THE TASK", items: ["a"] }));
  expect(result.agents[1]).toMatchObject({ status: "completed", summary: "report on THE TASK" });
  const bytesRead = server.requests.flatMap(({ results }) => results).reduce((sum, { text }) => sum + text.length, 0);
  expect(bytesRead / 4).toBeGreaterThan(200_000);
  expect(server.tooLong).toEqual([]);
  expect(of("compaction")[0]?.stage).toBe("clear_results");
  expect(of("compaction").map(({ stage }) => stage)).toContain("summary");
  expect(recordsOf(result.agents[1]?.transcript_path).filter(({ type }) => type === "tool_result")).toHaveLength(100);
});

test("the task, the definition, the latest instruction and the children outlive summaries that omit them", async () => {
  const work = working(16, { text: note, calls: [read] }, () => "nothing of note");
  let started = false;
  const { run, requestsOf } = await scene(
    (request) => {
      const { prompt, turn, results } = request;
      if (prompt === "lead") {
        const message = call("TaskMessage", {
          agent_id: /id="(\w+)"/.exec(results[0]?.text ?? "")?.[1],
          message: "STEER-SENTINEL",
        });
        return [{ calls: [task("TASK-SENTINEL", { subagent_type: "auditor" })] }, { calls: [message] }][turn] ?? "end";
      }
      if (prompt === "helper") return "helped";
      if (started) return request.text.includes("STEER") || isSummary(request) ? work(request) : "first report";
      started = true;
      return { calls: [task("helper"), call("Write", { file_path: "made.txt", content: "" })] };
    },
    { files, contextWindow: 16_000 },
  );
  const agents = { auditor: { description: "audits", prompt: "ROLE-SENTINEL" } };
  const { result, of } = await collect(run({ agents, permissionMode: "acceptEdits" }));

  expect(of("compaction").filter(({ stage }) => stage === "summary").length).toBeGreaterThanOrEqual(3);
  const last = requestsOf("TASK-SENTINEL").at(-1);
  expect(last?.system).toContain("ROLE-SENTINEL");
  for (const kept of ["STEER-SENTINEL", "made.txt", `${result.agents[2]?.id} completed: helper`])
    expect(last?.text).toContain(kept);
  expect(last?.text.match(/nothing of note/g)).toHaveLength(1);
});

test("the parent is compacted in the same way, and its children's reports are summarised, never just cleared", async () => {
  let rounds = 0;
  const { run, server } = await scene(
    (request) =>
      isSummary(request)
        ? "SUMMARY"
        : request.prompt !== "lead"
          ? `FINDING ${note}`
          : rounds++ < 12
            ? { calls: [task("child")] }
            : "end",
    { contextWindow: 14_000 },
  );
  const { result, of } = await collect(run());
  expect(result.status).toBe("completed");
  expect(new Set(of("compaction").map(({ agentId, stage }) => `${agentId} ${stage}`))).toEqual(
    new Set(["root summary"]),
  );
  expect(server.requests.find(isSummary)?.prompt).toContain("FINDING");
});

describe("a summary that cannot be used", () => {
  test.each<[string, ScriptedReply]>([
    ["thinking alone", { thinking: "hmm" }],
    ["a tool call", { text: "Let me read.", calls: [read] }],
    ["a refusal", { text: "I will not", stopReason: "refusal" }],
    ["a 500", { error: { status: 500 } }],
    ["a 404", { error: { status: 404 } }],
  ])("%s is asked for again a few times, and then the runtime's own stands in, announced", async (_name, summary) => {
    const { map, server } = await scene(
      working(4, { text: note, calls: [read] }, () => summary),
      { files, contextWindow: 12_000 },
    );
    const { result, of } = await collect(map({ items: ["a"] }));
    expect(result.status).toBe("completed");
    expect(of("compaction").map(({ stage }) => stage)).toContain("mechanical");
    expect(of("warning")[0]?.message).toContain("no usable summary");
    expect(server.requests.filter(isSummary).length).toBeLessThanOrEqual(9 * of("warning").length);
    expect(server.requests.at(-1)?.text).toMatch(/<summary>[^]*\[call\] Read/);
  });

  test("the key facts are asked for next", async () => {
    const summary = ({ prompt }: ScriptedRequest) => (prompt.includes("Goal, Done") ? "KEY FACTS" : { blocks: [] });
    const { map, server } = await scene(working(4, { text: note, calls: [read] }, summary), {
      files,
      contextWindow: 12_000,
    });
    expect((await collect(map({ items: ["a"] }))).of("compaction").map(({ stage }) => stage)).toContain("key_facts");
    expect(server.requests.at(-1)?.text).toContain("KEY FACTS");
  });

  test("one that is refused as too long is asked for with less", async () => {
    const summary = ({ inputTokens }: ScriptedRequest) =>
      inputTokens > 4000 ? { error: { status: 400, message: "prompt is too long" } } : "SHORTER";
    const { map, server } = await scene(working(6, { text: note, calls: [read] }, summary), {
      files,
      contextWindow: 20_000,
    });
    await map({ items: ["a"] }).result;
    const sizes = server.requests.filter(isSummary).map(({ inputTokens }) => inputTokens);
    expect(sizes[1]).toBeLessThan(sizes[0] as number);
    expect(server.requests.at(-1)?.text).toContain("SHORTER");
  });
});

describe("a window that cannot be kept to", () => {
  test("when fixed instructions fill it, the agent stops after a few rounds and names them", async () => {
    const { map, server } = await scene(working(1000, { text: "still going", calls: [read] }), {
      files,
      contextWindow: 30_000,
    });
    const result = await map({ prompt: "rule ".repeat(20_400), items: ["a"] }).result;
    expect(result.agents[1]).toMatchObject({
      status: "context_exhausted",
      error: expect.stringMatching(/window of 30000.* the task 25\d\d\d/),
    });
    expect(server.requests.length).toBeLessThan(30);
    expect(server.tooLong).toEqual([]);
  });

  test("a smaller real window is learned from the API's refusal, and is remembered after a resume", async () => {
    const work = working(40, { calls: [read] });
    const { map, server, options } = await scene(
      (request) => (request.index === 20 ? { error: { status: 402 } } : work(request)),
      { files, contextWindow: 15_000, advertisedWindow: 200_000 },
    );
    await map({ items: ["a"] }).result;
    expect((await resume("last", options).result).status).toBe("completed");
    expect(server.tooLong).toHaveLength(1);
  });

  test("a second refusal in a row ends the agent", async () => {
    const refusal = { error: { status: 400, message: "prompt is too long: 9000 tokens > 8000 maximum" } };
    const { map, requestsOf } = await scene(
      (request) => (isSummary(request) ? "SUMMARY" : request.index < 3 ? { text: "a clue", calls: [read] } : refusal),
      { files },
    );
    const result = await map({ items: ["a"] }).result;
    expect(result.agents[1]).toMatchObject({ status: "context_exhausted", summary: expect.stringContaining("a clue") });
    expect(requestsOf("a").filter(({ status }) => status === 400)).toHaveLength(2);
  });

  test("a reply that overruns the window is dropped, and asked for again after a compaction", async () => {
    const replies = [
      { calls: [read] },
      { calls: [read] },
      { text: "cut", stopReason: "model_context_window_exceeded" },
      "whole",
    ];
    const { map } = await scene((request) => (isSummary(request) ? "SUMMARY" : (replies.shift() as ScriptedReply)), {
      files,
    });
    const { result, of } = await collect(map({ items: ["a"] }));
    expect([result.agents[1]?.summary, of("compaction").length]).toEqual(["whole", 1]);
  });

  test("a prompt that cannot fit is refused with both sizes, before anything is spent", async () => {
    const { run, server } = await scene(delegating(task("word ".repeat(7000))));
    await expect(run({ prompt: "word ".repeat(20_000), contextWindow: 20_000 }).result).rejects.toThrow(
      /about 25000 tokens.*window is 20000/,
    );
    expect(server.requests).toEqual([]);
  });
});

describe("signed thinking", () => {
  const mixed: ScriptedReply = {
    blocks: [
      { type: "thinking", thinking: "first" },
      { type: "redacted_thinking" },
      { type: "text", text: note.slice(0, 2500) },
      { type: "tool_use", ...read },
      { type: "thinking", thinking: "second" },
      { type: "tool_use", ...call("Read", { file_path: "page", limit: 40 }) },
    ],
  };

  test("stays valid wherever the cut falls", async () => {
    fullOnly();
    const { map, server } = await scene(() => "", { files });
    for (let contextWindow = 5000; contextWindow < 22_000; contextWindow += 900) {
      server.script = working(10, mixed);
      const before = server.requests.length;
      const { result, of } = await collect(map({ items: ["a"], contextWindow }));
      expect([contextWindow, result.status, of("compaction").length > 0]).toEqual([contextWindow, "completed", true]);
      expect(Math.max(...server.requests.slice(before).map(({ inputTokens }) => inputTokens))).toBeLessThanOrEqual(
        contextWindow,
      );
    }
    expect(server.requests.some(({ body }) => JSON.stringify(body).includes("redacted_thinking"))).toBe(true);
  });

  test("is dropped when the API says that it is bound to another conversation", async () => {
    const stale = {
      error: { status: 400, message: "messages.1.content.0: thinking block is bound to a different conversation" },
    };
    const { map } = await scene(
      ({ turn, body }) => (turn === 0 ? mixed : JSON.stringify(body).includes('"signature"') ? stale : "recovered"),
      { files },
    );
    expect((await map({ items: ["a"] }).result).agents[1]?.summary).toBe("recovered");
  });
});

test("a file whose text was compacted away, or masked, is not written back", async () => {
  const write = (file_path: string) => ({ calls: [call("Write", { file_path, content: "from memory" })] });
  const first = { calls: ["gone", "masked"].map((file_path) => call("Read", { file_path })) };
  const filler = Array.from({ length: 12 }, (_, at) => ({
    calls: [call("Read", { file_path: "page", offset: at + 1 })],
  }));
  const turns: ScriptedReply[] = [first, write("masked"), ...filler, write("gone")];
  const { run, cwd, server } = await scene((request) => (isSummary(request) ? "SUMMARY" : (turns.shift() ?? "Done.")), {
    files: { ...files, gone: files.page },
    contextWindow: 20_000,
  });
  writeFileSync(join(cwd, "masked"), `key = ${server.apiKey}`);
  await run({ permissionMode: "acceptEdits" }).result;
  const errors = server.requests.flatMap(({ results }) => results.filter(({ isError }) => isError));
  expect(errors.map(({ text }) => /Not all of (\w+)/.exec(text)?.[1])).toEqual(["masked", "gone"]);
});

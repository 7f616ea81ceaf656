import { openRun, resume } from "brood";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { rounds } from "../support/extent.js";
import { collect, scene, task } from "../support/scene.js";

const RUNS = Number(process.env.PROPERTY_RUNS ?? rounds({ quick: 12, full: 40 }));

const words = fc.integer({ min: 1, max: 1500 }).map((count) => "word ".repeat(count));
const anyCall = fc.oneof(
  fc.integer({ min: 1, max: 900 }).map((limit) => call("Read", { file_path: "page", limit })),
  fc.constantFrom(call("Nonsense", {}), call("TaskList", {})),
  fc
    .record({
      run_in_background: fc.boolean(),
      subagent_type: fc.constantFrom("general-purpose", "fork"),
      items: fc.constantFrom(undefined, ["x", "y"]),
    })
    .map((more) => task("child", more)),
  fc.constantFrom(call("TaskStop", {}), call("TaskMessage", { message: "go on" })),
);
const anyReply: fc.Arbitrary<ScriptedReply> = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.record(
      {
        thinking: words,
        text: words,
        calls: fc.array(anyCall, { minLength: 1, maxLength: 4 }),
        outputTokens: fc.constantFrom(10, 3000),
      },
      { requiredKeys: ["calls"] },
    ),
  },
  { weight: 2, arbitrary: words },
  {
    weight: 1,
    arbitrary: fc.record(
      {
        thinking: words,
        text: words,
        stopReason: fc.constantFrom("max_tokens", "pause_turn", "refusal", "model_context_window_exceeded"),
      },
      { requiredKeys: ["stopReason"] },
    ),
  },
  {
    weight: 1,
    arbitrary: fc.constantFrom<ScriptedReply>(
      { blocks: [] },
      { error: { status: 529 } },
      { error: { status: 402 } },
      { error: { status: 400 } },
      { text: "half", fault: "drop" },
    ),
  },
);
const anyLimits = fc.record({
  concurrency: fc.integer({ min: 1, max: 4 }),
  contextWindow: fc.integer({ min: 6000, max: 20_000 }),
  maxBudgetUsd: fc.integer({ min: 1, max: 40 }).map((tenths) => tenths / 10),
  maxTurns: fc.integer({ min: 1, max: 30 }),
});

function aimed(reply: ScriptedReply, { text }: ScriptedRequest): ScriptedReply {
  if (typeof reply !== "object" || !("calls" in reply)) return reply;
  const agent_id = text.match(/\ba[0-9a-z]{10}\b/g)?.at(-1) ?? "nobody";
  return {
    ...reply,
    calls: reply.calls?.map(({ name, input }) => ({ name, input: { ...(input as object), agent_id } })),
  };
}

test(
  "whatever the model does, requests are valid, limits hold, and the stored run replays to the live one",
  async () => {
    const { run, server, options } = await scene(() => "", { files: { page: "some words on a page\n".repeat(900) } });
    let compactions = 0;
    const property = fc.asyncProperty(
      fc.array(anyReply, { minLength: 20, maxLength: 60 }),
      anyLimits,
      async (replies, limits) => {
        const before = { requests: server.requests.length, usd: server.totals().costUsd };
        server.script = (request) => aimed(replies[request.index - before.requests] ?? "the end", request);
        for (const start of [() => run(limits), () => resume("last", { ...options, prompt: "and then" })]) {
          const { result, events, of } = await collect(start());
          compactions += of("compaction").length;

          expect(server.invalid).toEqual([]);
          expect(result.agents.filter(({ error }) => error?.includes("brood itself"))).toEqual([]);
          expect(server.totals().costUsd - before.usd).toBeLessThanOrEqual(limits.maxBudgetUsd);
          expect((await openRun("last", options)).result).toEqual(result);
          expect(result.agents.filter(({ status }) => status === "running" || status === "waiting")).toEqual([]);
          const running = new Set();
          for (const event of events) {
            if (!("agentId" in event) || event.agentId === "root") continue;
            if (event.type === "agent_start" || (event.type === "agent_status" && event.status === "running"))
              running.add(event.agentId);
            else if (event.type === "agent_end" || event.type === "agent_status") running.delete(event.agentId);
            else if (event.type === "request_start") expect(running).toContain(event.agentId);
            expect(running.size).toBeLessThanOrEqual(limits.concurrency);
          }
        }
        expect(
          Math.max(0, ...server.requests.slice(before.requests).map(({ inputTokens }) => inputTokens)),
        ).toBeLessThanOrEqual(limits.contextWindow);
      },
    );
    await fc.assert(property, { numRuns: RUNS, endOnFailure: true });
    expect(compactions).toBeGreaterThan(10);
  },
  60_000 + RUNS * 500,
);

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { requestBody } from "../../src/model/messages/request.js";
import { assumedInfo } from "../../src/model/catalog.js";
import type { AgentState } from "../../src/transcript/agent-state.js";
import { AgentTranscript } from "../../src/transcript/agent-transcript.js";
import { StoredBytes } from "../../src/transcript/bytes.js";
import { text, toolResult } from "../../src/transcript/content.js";
import { emptyUsage } from "../../src/transcript/usage.js";
import { tempFolder } from "../support/folders.js";

// Any code units at all, lone surrogates too.
const anyText = fc.array(fc.nat(0xffff), { maxLength: 20 }).map((units) => `x${String.fromCharCode(...units)}`);
const anyStep = fc.oneof(
  fc.record({ say: anyText }),
  fc.record({
    reply: anyText,
    order: fc.shuffledSubarray([0, 1, 2], { minLength: 3 }),
    calls: fc.nat(3),
    discarded: fc.boolean(),
  }),
  fc.record({ compact: anyText, share: fc.nat(10) }),
);
type Step = typeof anyStep extends fc.Arbitrary<infer Value> ? Value : never;

function record(path: string, steps: Step[]) {
  writeFileSync(path, "");
  const transcript = new AgentTranscript(path);
  transcript.append({
    type: "agent",
    format: 1,
    id: "a",
    parentId: null,
    model: "m",
    thread: 0,
    system: "s",
    tools: [],
  });
  transcript.append({ type: "user", kind: "prompt", content: [text("the task")] });
  for (const [position, step] of steps.entries()) {
    if ("say" in step) transcript.append({ type: "user", kind: "message", content: [text(step.say)] });
    else if ("reply" in step) {
      const uses = Array.from({ length: step.calls }, (_, index) => ({
        type: "tool_use" as const,
        id: `t${position}_${index}`,
        name: "T",
        input: { b: step.reply, 1: 0, a: 1 },
      }));
      const paid = {
        permit: 1,
        model: "m",
        usage: { ...emptyUsage(), input_tokens: position },
        costUsd: 0,
        durationMs: 0,
      };
      const content = [{ type: "thinking" as const, thinking: "", signature: "s" }, text(step.reply), ...uses];
      transcript.append({
        type: "reply",
        ...paid,
        stopReason: "tool_use",
        maxTokens: 9,
        discarded: step.discarded,
        content,
      });
      for (const index of step.discarded ? [] : step.order.filter((index) => index < step.calls)) {
        transcript.append({
          type: "tool_result",
          index,
          name: "T",
          durationMs: 0,
          content: [toolResult(`t${position}_${index}`, step.reply)],
        });
      }
    } else {
      const numbers = transcript.state.conversation.entries.slice(1).map(({ n }) => n);
      const cut = Math.floor((numbers.length * step.share) / 10);
      const sizes = { tokensBefore: 9, tokensAfter: 5, window: 10 };
      transcript.append({
        type: "compaction",
        stage: "summary",
        removed: numbers.slice(0, cut),
        cleared: numbers.slice(cut, cut + 2),
        ...sizes,
        content: [text(step.compact)],
      });
    }
  }
  transcript.append({ type: "user", kind: "message", content: [text("go on")] });
  transcript.close();
  return transcript.state;
}

function replay(path: string, warn: (warning: string) => void) {
  const transcript = new AgentTranscript(path);
  transcript.replay(warn);
  return transcript.state;
}

function bodyOf({ conversation: { entries } }: AgentState) {
  const request = {
    model: assumedInfo("m"),
    system: "s",
    tools: [],
    entries,
    maxTokens: 9,
    effort: undefined,
    conversational: true,
  };
  return requestBody(request, {}).join("");
}

function expectValid(body: string) {
  expect(body).not.toMatch(/(?<!\\)(\\\\)*\\ud[89a-f]/);
  let open: string[] = [];
  for (const [index, { role, content }] of JSON.parse(body).messages.entries()) {
    expect([role, content.length > 0]).toEqual([index % 2 ? "assistant" : "user", true]);
    const idsOf = (key: string) => content.map((block: Record<string, string>) => block[key]);
    if (role === "user") expect(idsOf("tool_use_id")).toEqual([...open, ...Array(content.length - open.length)]);
    open = idsOf("id").filter(Boolean);
  }
  expect(open).toEqual([]);
}

test("a replay gives the live state, and the very bytes of its next request", () => {
  const path = join(tempFolder(), "agent.jsonl");
  fc.assert(
    fc.property(fc.array(anyStep, { maxLength: 15 }), (steps) => {
      const live = record(path, steps);
      const replayed = replay(path, expect.unreachable);
      expect(bodyOf(replayed)).toBe(bodyOf(live));
      const facts = (state: AgentState) => [
        state.conversation.tokens,
        state.conversation.mostTokens("m"),
        state.counters.streak,
        state.activity,
        state.hasGap,
        state.findings.toWellFormed(),
      ];
      expect(facts(replayed)).toEqual(facts(live));
      expectValid(bodyOf(live));
    }),
  );
});

test("the history stays valid whichever lines are damaged, and each is named", () => {
  const path = join(tempFolder(), "agent.jsonl");
  fc.assert(
    fc.property(fc.array(anyStep, { maxLength: 15 }), fc.array(fc.nat(), { maxLength: 5 }), (steps, picks) => {
      record(path, steps);
      const lines = readFileSync(path, "utf8").split("\n");
      // The loop itself restores the opening two, and the last keeps the history from ending on a reply.
      const damaged = new Set(steps.length > 0 ? picks.map((pick) => 2 + (pick % (lines.length - 4))) : []);
      writeFileSync(path, lines.map((line, index) => (damaged.has(index) ? line.slice(0, 30) : line)).join("\n"));
      const warnings: string[] = [];
      expectValid(bodyOf(replay(path, (warning) => warnings.push(warning))));
      expect(new Set(warnings.map((warning) => Number(/line (\d+)/.exec(warning)?.[1]) - 1))).toEqual(damaged);
    }),
    { numRuns: 300 },
  );
});

test("a record longer than the reader's buffer, and one after a run of NUL bytes, are read whole", () => {
  const path = join(tempFolder(), "agent.jsonl");
  const live = bodyOf(record(path, [{ say: "é".repeat(200_000) }]));
  writeFileSync(path, readFileSync(path, "utf8").replace('\n{"n":3', '\n\0\0\0{"n":3'));
  const warnings: string[] = [];
  expect(bodyOf(replay(path, (warning) => warnings.push(warning)))).toBe(live);
  expect(warnings).toEqual([expect.stringContaining("line 3 is damaged")]);
});

test("a history stays on disk, live or replayed, but for a line that was written another way", () => {
  const path = join(tempFolder(), "agent.jsonl");
  const onDisk = ({ conversation }: AgentState) =>
    conversation.entries.map(({ bytes }) => bytes instanceof StoredBytes);
  const live = record(path, [{ say: "é" }]);
  const body = bodyOf(live);
  expect(onDisk(live)).toEqual([true, true, true]);
  expect(onDisk(replay(path, expect.unreachable))).toEqual([true, true, true]);

  writeFileSync(path, readFileSync(path, "utf8").replace('"é"', ' "\\u00e9" '));
  const edited = replay(path, expect.unreachable);
  expect(onDisk(edited)).toEqual([true, false, true]);
  expect(bodyOf(edited)).toBe(body);
});

test("what is appended after a torn last line is found where it was written", () => {
  const path = join(tempFolder(), "agent.jsonl");
  record(path, []);
  writeFileSync(path, '{"n":4,"at":', { flag: "a" });
  const transcript = new AgentTranscript(path);
  transcript.replay(() => undefined);
  transcript.append({ type: "user", kind: "message", content: [text("née")] });
  transcript.close();
  expect(bodyOf(transcript.state)).toContain('{"type":"text","text":"née"');
  expect(bodyOf(replay(path, () => undefined))).toBe(bodyOf(transcript.state));
});

import { type HookInput, resume } from "brood";
import type { RecordedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { delegating, latch, scene, statuses, task, until } from "../support/scene.js";

const BRIEF = "Review with care, and report what you find.\n".repeat(300);
const PROMPTS = [1, 2, 10, 11].map((part) => `${BRIEF}Now do part ${part}.`);
const RULES = `HOUSE-RULE ${"at length ".repeat(800)}`;

const leading = (prompts: string[]) => (request: Parameters<ReturnType<typeof delegating>>[0]) =>
  request.prompt === "lead" ? delegating(...prompts.map((prompt) => task(prompt)))(request) : "fine";
const ofChildren = (requests: readonly RecordedRequest[]) => requests.filter(({ prompt }) => prompt !== "lead");
const writers = (requests: readonly RecordedRequest[]) =>
  ofChildren(requests).map(({ usage }) => usage.cache_creation_input_tokens > 1000);
const blocksOf = ({ body }: RecordedRequest) => (body.messages[0]?.content ?? []) as { text: string }[];

test("Task calls that begin alike write that beginning and the instructions once, and each child sees its whole prompt", async () => {
  const { run, server } = await scene(leading(PROMPTS), { files: { "CLAUDE.md": RULES }, firstByteMs: 50 });
  await run({ settingSources: ["project"] }).result;
  expect(writers(server.requests)).toEqual([true, false, false, false]);
  const seen = ofChildren(server.requests).map((request) => blocksOf(request).map(({ text }) => text));
  expect(seen.map((texts) => texts.slice(1, -1).join("")).sort()).toEqual(PROMPTS.toSorted());
  for (const [instructions] of seen) expect(instructions).toContain(RULES.trim());
});

test("children with nothing else in common share long instructions", async () => {
  const { run, server } = await scene(leading(["a", "b", "c"]), { files: { "CLAUDE.md": RULES }, firstByteMs: 50 });
  await run({ settingSources: ["project"] }).result;
  expect(writers(server.requests)).toEqual([true, false, false]);
});

test.each([
  [9, 9],
  [10, 1],
])("of %i children that share only their tools and system prompt, %i write those", async (count, writing) => {
  const prompts = Array.from({ length: count }, (_, n) => `${n}`);
  const { run, server } = await scene(
    async (request) => {
      if (request.prompt !== "lead") await until(() => ofChildren(server.requests).length >= writing);
      return leading(prompts)(request);
    },
    { firstByteMs: 50 },
  );
  await run().result;
  expect(writers(server.requests).filter(Boolean)).toHaveLength(writing);
});

test("a first child that gets mail in place of a permit, and then loses its slot, holds up no sibling", async () => {
  const { map, server } = await scene(() => "fine");
  const [first, second] = [latch(), latch()];
  const starting: (string | undefined)[] = [];
  const hold = ({ agent_id }: HookInput) => (starting.push(agent_id) === 1 ? first : second).opened;
  const job = map({ prompt: `${BRIEF}{item}`, items: ["a", "b"], concurrency: 2, hooks: { SubagentStart: [hold] } });
  await until(() => starting.length === 2);
  await job.send(starting[0] as string, "One more thing.");
  await job.setLimits({ concurrency: 1 });

  const events = job[Symbol.asyncIterator]();
  async function slotGivenUp() {
    for (;;) {
      const { value, done } = await events.next();
      if (done || (value.type === "agent_status" && value.status === "waiting")) return;
    }
  }
  first.open();
  await slotGivenUp();
  // It has a slot for long enough to ask and get its mail. Its thread cannot ask again between these two lines.
  await job.setLimits({ concurrency: 2 });
  await job.setLimits({ concurrency: 1 });
  await slotGivenUp();
  expect(server.requests).toEqual([]);
  second.open();

  await until(() => server.requests.length > 0);
  expect(statuses(await job.result)).toEqual(["completed", "completed"]);
  expect(server.requests.map(({ text }) => text.includes("One more thing."))).toEqual([false, true]);
});

test("children that start after a resume read what their sibling wrote before it", async () => {
  const { run, server, options } = await scene((request) =>
    request.text.includes("Now do part 2.") && request.prompt !== "lead"
      ? { error: { status: 401 } }
      : leading(PROMPTS)(request),
  );
  const paused = await run({ concurrency: 1 }).result;
  expect(paused.status).toBe("paused");
  server.script = leading(PROMPTS);
  expect((await resume(paused.session_id, options).result).status).toBe("completed");
  expect(writers(server.requests.filter(({ status }) => status === 200))).toEqual([true, false, false, false]);
});

test("the result, the summary and show give the share read from the cache, and the saving net of writes", async () => {
  const { command, server } = await scene(leading(PROMPTS));
  const { stderr } = await command(["run", "lead", "--model", "sonnet", "--child-model", "sonnet"]);
  const { usage, costUsd } = server.totals();
  const input = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
  const share = usage.cache_read_input_tokens / input;
  const saved = (input * 2 + usage.output_tokens * 10) / 1e6 - costUsd;
  expect(JSON.parse((await command(["show", "last", "--json"])).stdout)).toMatchObject({
    cache_read_share: share,
    cache_saved_usd: expect.closeTo(saved, 9),
  });
  const line = `${Math.floor(share * 100)}% of input was read from the cache, which saved $${saved.toFixed(4)}.`;
  expect(stderr).toContain(line);
  expect((await command(["show", "last"])).stdout).toContain(line);
});

test("a write that nothing reads is a loss, and an unknown price gives no figure", async () => {
  const { run } = await scene(() => "done", { extraModels: ["local"] });
  const lone = await run().result;
  expect(lone.cache_read_share).toBe(0);
  expect(lone.cache_saved_usd).toBeLessThan(0);
  expect(await run({ model: "local" }).result).toMatchObject({ cache_read_share: 0, cache_saved_usd: null });
});

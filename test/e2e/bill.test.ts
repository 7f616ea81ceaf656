import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { previewMap } from "brood";
import { expect, test } from "vitest";
import { collect, scene, until } from "../support/scene.js";

const prompt = "Sum up {content}";
const wordy = () => ({ text: "Fine.", outputTokens: 2000 });

test("the floor counts no more of a file than a child is sent", async () => {
  const files = { "a.bin": "\0".repeat(500_000), "b.txt": "word word word\n".repeat(100_000) };
  const { map, options, server } = await scene(() => "Fine.", { files });
  for (const item of Object.keys(files)) {
    const { floorTokens } = await previewMap({ ...options, prompt, items: [item] });
    await map({ prompt, items: [item] }).result;
    expect(floorTokens).toBeLessThanOrEqual(server.requests.at(-1)?.inputTokens ?? 0);
  }
});

test("an estimate from a few small files allows for the large ones", async () => {
  const textOf = (index: number) => `${index} ${"word ".repeat(50)}\n`.repeat(index < 3 ? 1 : 150);
  const files = Object.fromEntries(Array.from({ length: 9 }, (_, index) => [`${index}.txt`, textOf(index)]));
  const { map, options } = await scene(wordy, { files });
  const job = { prompt, items: Object.keys(files) };
  await map({ ...job, limit: 3 }).result;
  const { estimate } = await previewMap({ ...options, ...job });
  const { total_cost_usd: paid } = await map(job).result;
  expect(Math.abs(estimate!.usd / paid! - 1)).toBeLessThan(0.15);
});

test("an estimate comes only from a run at the same prices, and a dry run refuses a provider with no batches", async () => {
  const { map, options } = await scene(wordy);
  const job = { prompt: "About {item}", items: ["a", "b", "c"] };
  const sourceFor = async (batch: boolean) => (await previewMap({ ...options, ...job, batch })).estimate?.run;
  const direct = await map(job).result;
  expect(await sourceFor(true)).toBeUndefined();
  const batched = await map({ ...job, batch: true }).result;
  expect([await sourceFor(false), await sourceFor(true)]).toEqual([direct.session_id, batched.session_id]);
  await expect(previewMap({ ...options, ...job, batch: true, model: "ollama/qwen3" })).rejects.toThrow(/no batches/);
});

test("reused children alone project no cost", async () => {
  const { map } = await scene(wordy);
  const items = Array.from({ length: 8 }, (_, index) => `item ${index}`);
  await map({ items: items.slice(0, 4) }).result;
  const { of } = await collect(map({ items, reuse: "last", concurrency: 1 }));
  expect(of("projection")).toMatchObject([{ ended: 7 }]);
});

test("--reuse tells of a batch that was not collected, and of a journal that is empty", async () => {
  const { map, options, server, home } = await scene(wordy, { batches: { hold: () => new Promise(() => undefined) } });
  const job = { prompt: "About {item}", items: ["a", "b", "c"] };
  const leaving = new AbortController();
  const first = map({ ...job, batch: true, signal: leaving.signal });
  await until(() => server.batches[0]?.polledAt.length > 0);
  leaving.abort();
  const { session_id: reuse } = await first.result;
  const warnings = async () => (await previewMap({ ...options, ...job, reuse })).reuse?.warnings;
  expect(await warnings()).toEqual([expect.stringMatching(/2 requests .* not collected.*brood resume/)]);
  writeFileSync(join(home, "runs", reuse, "run.jsonl"), "");
  expect(await warnings()).toEqual([expect.stringContaining("is damaged")]);
});

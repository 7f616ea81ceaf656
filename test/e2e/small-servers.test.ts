import { resume } from "brood";
import { expect, test } from "vitest";
import { classify } from "../../src/model/faults.js";
import { commandClock } from "../support/clocks.js";
import { fullOnly } from "../support/extent.js";
import { collect, scene, statuses, until } from "../support/scene.js";

test("a server that answers one request at a time, in 40 s, gets each once, and soon only a few at a time", async () => {
  fullOnly();
  const { env, pass } = commandClock();
  const waiting: number[] = [];
  const { start, server } = await scene(
    async ({ index }) => {
      waiting.push(server.inFlight);
      await until(() => server.requests.length >= 8 && output.stdout.split('"type":"usage"').length > index);
      pass(40_000);
      return "fine";
    },
    { firstByteMs: 120 },
  );
  const flags = "--items - --concurrency 8 --threads 2 --output-format stream-json".split(" ");
  const { output, done } = start(["map", "p", ...flags], { env, input: "abcdefghijklmnop".split("").join("\n") });
  const { stdout } = await done;
  expect(statuses(JSON.parse(stdout.trimEnd().split("\n").at(-1) as string))).toEqual(Array(16).fill("completed"));
  expect(server.requests).toHaveLength(16);
  expect(stdout).toMatch(/keeps requests waiting for their turn, so it now gets [2-4] requests at a time/);
  expect(waiting.at(-1)).toBeLessThanOrEqual(4);
});

const refusal = (message: string, status = 400) =>
  classify({ status, type: null, code: null, message, header: () => undefined });

test.for([
  "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
  "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
  "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
  "Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length",
  "prompt token count of 9000 exceeds the limit of 8192",
  "Your request exceeded model token limit: 8192 (requested: 9000)",
  "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
])("the window is read from %j, also behind a gateway's 500", (message) => {
  for (const status of [400, 500])
    expect(refusal(message, status)).toMatchObject({ fault: "too_long", tokens: { counted: 9000, most: 8192 } });
});

test("a full queue is waited out, and a cache that other requests have filled is tried again", () => {
  expect(refusal("server busy, please try again.  maximum pending requests exceeded", 503).fault).toBe("rate_limit");
  expect(refusal("Context size has been exceeded.", 500).fault).toBe("server");
});

test("a first prompt that is refused names the real window, and later children start with it", async () => {
  const { map, server } = await scene(() => "fine", { contextWindow: 8192, advertisedWindow: 200_000 });
  const { agents } = await map({ prompt: "word ".repeat(12_000), items: ["a", "b"], concurrency: 1 }).result;
  expect(agents.slice(1).map(({ error }) => /window of (\d+)/.exec(error ?? "")?.[1])).toEqual(["8192", "8192"]);
  expect(server.tooLong).toHaveLength(1);
});

test("a refusal with no figure, as Bedrock's, is not met a second time", async () => {
  let turns = 0;
  const { run, server } = await scene(
    ({ inputTokens, toolNames }) => {
      if (toolNames.length === 0) return "A summary.";
      if (inputTokens > 15_000) return { error: { status: 400, message: "Input is too long for requested model." } };
      return ++turns > 30 ? "Done." : { calls: [{ name: "Read", input: { file_path: "a", limit: 1000 + turns } }] };
    },
    { files: { a: "some words on a line\n".repeat(200) } },
  );
  expect((await run().result).result).toBe("Done.");
  expect(server.requests.filter(({ status }) => status === 400)).toHaveLength(1);
});

test("a window that was learned of one model does not bind the model of a resume", async () => {
  let turns = 0;
  const sizes: number[] = [];
  const { run, options } = await scene(
    ({ model, inputTokens, toolNames }) => {
      if (toolNames.length === 0) return "A summary.";
      if (model.includes("sonnet")) sizes.push(inputTokens);
      else if (inputTokens > 15_000)
        return { error: { status: 400, message: `prompt is too long: ${inputTokens} tokens > 15000 maximum` } };
      return ++turns % 16 === 0
        ? "Done."
        : { calls: [{ name: "Read", input: { file_path: "a", limit: 1000 + turns } }] };
    },
    { files: { a: "some words on a line\n".repeat(200) } },
  );
  const { result, of } = await collect(run());
  expect([result.result, of("compaction").length > 0]).toEqual(["Done.", true]);
  expect((await resume(result.run_id, { ...options, model: "sonnet", prompt: "Again." }).result).result).toBe("Done.");
  expect(Math.max(...sizes)).toBeGreaterThan(20_000);
});

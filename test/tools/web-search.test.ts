import { expect, test, vi } from "vitest";
import { definitionOf } from "../../src/tools/schema.js";
import { webFetchTool } from "../../src/tools/web-fetch.js";
import { webSearchTool } from "../../src/tools/web-search.js";
import { toolContext } from "../support/tool-context.js";

test("one consultation gives the findings, their URLs and the sources", async () => {
  const sources = [{ url: "https://a.example/", title: "All\nabout bees" }];
  const consult = vi.fn().mockResolvedValue({ text: "Bees dance.", sources });
  expect(
    await webSearchTool.run({ query: "bees", allowed_domains: ["a.example"] }, toolContext("/", { consult })),
  ).toEqual({
    text: "Bees dance.\n\nResults:\n- All about bees: https://a.example/",
    sources,
  });
  expect(consult.mock.calls).toMatchObject([
    [{ prompt: "bees", webSearch: { maxUses: 3, allowedDomains: ["a.example"] } }],
  ]);
});

test("an answer without any result is not passed off as a finding", async () => {
  const consult = vi.fn().mockResolvedValue({ text: "I believe that bees sing.", sources: [] });
  expect((await webSearchTool.run({ query: "bees" }, toolContext("/", { consult }))).text).toBe(
    "The search gave no results.",
  );
});

test("allowed and blocked domains do not go together", () => {
  expect(webSearchTool.input.safeParse({ query: "q", allowed_domains: ["a"], blocked_domains: ["b"] }).success).toBe(
    false,
  );
});

test("the two web tools add under 750 bytes to every request", () => {
  expect(JSON.stringify([definitionOf(webSearchTool), definitionOf(webFetchTool)]).length).toBeLessThan(750);
});

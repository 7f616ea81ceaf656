import { expect, test } from "vitest";
import { params, start } from "./harness.js";

const SEARCH = { type: "web_search_20260318", name: "web_search" };
const result = { url: "https://a.example/", title: "A" };

test("the SDK reads the same searches from a stream as from a whole reply", async () => {
  const { client, send } = await start({
    script: () => ({ searches: [{ query: "bees", results: [result] }], text: "Found." }),
  });
  for (const message of [await send({ tools: [SEARCH] }), await client.messages.create(params({ tools: [SEARCH] }))]) {
    expect(message).toMatchObject({
      content: [
        { type: "server_tool_use", input: { query: "bees" } },
        { type: "web_search_tool_result", content: [result] },
        { text: "Found." },
      ],
      stop_reason: "end_turn",
      usage: { server_tool_use: { web_search_requests: 1 } },
    });
  }
});

test("allowed and blocked domains together are refused", async () => {
  const { send } = await start();
  await expect(send({ tools: [{ ...SEARCH, allowed_domains: ["a"], blocked_domains: ["b"] }] })).rejects.toThrow(
    "not both",
  );
});

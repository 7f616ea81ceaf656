import { expect, it } from "vitest";
import { outputOf } from "../../../src/tools/mcp/result.js";

it("leaves out structured content that is nested too deeply, and keeps the text", () => {
  const structuredContent: unknown = JSON.parse("[".repeat(10_000) + "]".repeat(10_000));
  expect(outputOf({ content: [{ type: "text", text: "Done" }], structuredContent }).text).toMatch(
    /^Done\n.*more than 200 levels/,
  );
});

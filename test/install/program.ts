import { defineTool, map, type RunResult } from "brood";
import type { ScriptedReply } from "brood/testing";
import * as z from "zod";

const double = defineTool({
  name: "double",
  description: "Doubles a number",
  input: z.object({ n: z.number() }),
  run: ({ n }) => n * 2,
});

const job = map({ prompt: 'double {"n":21}', items: ["one"], tools: [double] });
for await (const event of job) if (event.type === "agent_end") console.log(event.status, event.summary);
export const result: RunResult = await job.result;

// These fail to compile if the package's types have decayed to `any`.
// @ts-expect-error
export const wrongStatus: RunResult["status"] = "splendid";
// @ts-expect-error
export const wrongReply: ScriptedReply = 7;
// @ts-expect-error
export const wrongOption = () => map({ prompt: "p", items: [], concurrency: "many" });
// @ts-expect-error
export const wrongInput = defineTool({ ...double, input: z.object({ n: z.number() }), run: ({ n }) => n.trim() });

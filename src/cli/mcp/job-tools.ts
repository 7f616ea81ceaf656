// The tools that set a run to work.
import * as z from "zod";
import { UsageError } from "../../base/errors.js";
import { type CommonOptions, type Job, listWorkflows, map, resume, run, workflow } from "../../index.js";
import { referenceOf } from "../../workflow/reference.js";
import { type Ceiling, tightening } from "./ceiling.js";
import type { Jobs } from "./jobs.js";
import { type AddTool, asPlainPrompt, type Call, type Wait, waitSeconds } from "./tool.js";

/** Enough to tell a short job from a long one. */
const START_WAIT_SECONDS = 5;
const HOW_TO_CALL =
  "Call workflow with `script` (the text) or `name`, and any `args`. To go on after a failure, call resume, with a mended `script` if need be: agents that completed are not run again.";

const common = tightening.extend({ wait_seconds: waitSeconds(START_WAIT_SECONDS) });
const starting = common.extend({
  model: z.string().optional().describe("haiku, sonnet, opus or an id: the parent's, or with no parent the agents'"),
});
const jsonSchema = z.record(z.string(), z.unknown()).optional();
const limit = z.int().positive().optional().describe("For a map: run only so many items. resume does the rest");
const args = z.unknown().optional().describe("The script's `args`");

export function addJobTools(add: AddTool, ceiling: Ceiling, jobs: Jobs): void {
  async function host(
    options: CommonOptions,
    { wait_seconds: seconds }: z.infer<typeof common>,
    { cancelled }: Call,
    startJob: (options: CommonOptions) => Job,
  ): Promise<Wait> {
    const id = await jobs.start((signal) => startJob({ ...options, signal }), options.onAsk === "prompt", cancelled);
    return { run: id, seconds };
  }

  add("run", {
    description:
      "Starts a parent agent that splits a large job among child agents and gives one answer. If you can already list the parts, map costs less.",
    input: z.object({
      prompt: z.string().describe("The whole job. The agents see nothing of your conversation"),
      json_schema: jsonSchema.describe("A JSON Schema for the answer"),
      ...starting.shape,
    }),
    run: async (input, call) =>
      host(await ceiling.forStart(input, call.canAsk), input, call, (options) =>
        run({ ...options, prompt: asPlainPrompt(input.prompt), jsonSchema: input.json_schema }),
      ),
  });

  add("map", {
    description:
      "Starts one agent for each file or item, many at once, and gives their reports. Give `glob` or `items`. For many items add `reduce`, so that one answer comes back.",
    input: z.object({
      prompt: z
        .string()
        .describe("Each agent's whole task. {item} is its item, {item.NAME} a field, {content} the text of its file"),
      glob: z.array(z.string()).optional().describe("Patterns of files, such as src/**/*.ts"),
      exclude: z.array(z.string()).optional(),
      items: z.array(z.union([z.string(), z.number(), z.record(z.string(), z.unknown())])).optional(),
      reduce: z.string().optional().describe("The task of one more agent, which gets all the reports"),
      json_schema: jsonSchema.describe("A JSON Schema for each report"),
      limit,
      ...starting.shape,
    }),
    async run(input, call) {
      const { prompt, glob, exclude, items, reduce, json_schema: schema } = input;
      if (!glob === !items) throw new UsageError("Give either glob or items.");
      const held = await ceiling.forStart(input, call.canAsk);
      await ceiling.checkItems({ glob, exclude, items }, held);
      const job = {
        prompt: asPlainPrompt(prompt),
        glob,
        exclude,
        items,
        reduce,
        jsonSchema: schema,
        limit: input.limit,
      };
      return host(held, input, call, (options) => map({ ...options, ...job }));
    },
  });

  add("workflow", {
    description:
      "Runs a script that passes results from agent to agent, for a job of several stages, and gives its value. Call it with no input first, for the reference and the names of the ready ones.",
    input: z.object({ name: z.string().optional(), script: z.string().optional(), args, ...starting.shape }),
    async run(input, call) {
      const { name, script } = input;
      if (!name && !script) return referenceOf(HOW_TO_CALL, await listWorkflows(ceiling.options));
      if (name && script) throw new UsageError("Give either name or script.");
      return host(await ceiling.forStart(input, call.canAsk), input, call, (options) =>
        workflow({ ...options, ...(script ? { script } : { name }), args: input.args }),
      );
    },
  });

  add("resume", {
    description:
      "Continues a run that was paused or stopped, retries what failed, or gives its parent a follow-up. Nothing that completed is paid for again.",
    input: z.object({
      run: z.string().describe("Its id"),
      prompt: z.string().optional().describe("A follow-up for the parent"),
      script: z.string().optional().describe("For a workflow: go on with this text"),
      args,
      limit,
      ...common.shape,
    }),
    async run(input, call) {
      const stored = await ceiling.open(input.run);
      const { script, prompt } = input;
      const changes = { prompt: prompt && asPlainPrompt(prompt), script, args: input.args, limit: input.limit };
      return host(await ceiling.forResume(stored, input, call.canAsk), input, call, (options) =>
        resume(stored.id, { ...options, ...changes }),
      );
    },
  });
}

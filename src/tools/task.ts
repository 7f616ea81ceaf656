import * as z from "zod";
import { fillItem } from "../base/fill-item.js";
import { DEFAULT_TYPE } from "../config/agent-types.js";
import { MAX_AGENTS } from "../config/options.js";
import { itemsIn } from "./items-file.js";
import { compileSchema } from "./json-schema.js";
import type { Tool, ToolContext, ToolOutput } from "./tool.js";

/** Where a call stands in the run, and how much its result may take. */
export interface CallPlace {
  key: string;
  maxBytes: number;
  /** How much of its prompt other Task calls of the reply begin with too. */
  sharedChars?: number;
}

/** The part of the run that the tools for delegating ask things of. A rejection is a message for the model. */
export interface TaskHost {
  startChildren(input: TaskInput, place: CallPlace): Promise<ToolOutput>;
  messageChild(agentId: string, message: string, place: CallPlace): Promise<ToolOutput>;
  stopChild(agentId: string, place: CallPlace): Promise<ToolOutput>;
  /** One line a child; empty when there are none. */
  listChildren(): Promise<string>;
  /** Whether the call with this key has started its children, as before a resume. */
  hasCall(key: string): Promise<boolean>;
}

const filled = (): z.ZodString => z.string().refine((value) => value.trim() !== "", "must not be empty");

const taskInput = z.object({
  description: filled().describe("3-6 words"),
  prompt: filled(),
  subagent_type: z.string().optional(),
  model: z.string().optional().describe("haiku, sonnet or opus"),
  run_in_background: z.boolean().optional(),
  isolation: z.literal("worktree").optional().describe("Work on a copy, merged at the end"),
  verify: filled().optional().describe("Command that must pass before the merge"),
  output_schema: z.looseObject({}).optional().describe("JSON Schema for the report"),
  items: z
    .array(filled())
    .refine(
      (items) => items.length > 0 && items.length <= MAX_AGENTS,
      `must hold 1 to ${MAX_AGENTS} items, or be left out`,
    )
    .optional(),
  items_file: filled().optional().describe("Items as lines, or JSON, JSONL or CSV with {item.FIELD}"),
});
export type TaskInput = z.infer<typeof taskInput>;

/** A call's key is its agent's name, the record of its reply, and its place in that reply. */
export function callKeyOf(agentName: string, reply: number, index: number): string {
  return `${agentName}-${reply}-${index}`;
}

export function parseCallKey(key: string): { agentName: string; reply: number } {
  const [agentName = "", reply] = key.split("-");
  return { agentName, reply: Number(reply) };
}

function placeOf({ callKey, maxBytes, sharedChars }: ToolContext<TaskHost>): CallPlace {
  return { key: callKey, maxBytes, ...(sharedChars && { sharedChars }) };
}

/** The run knows each call by its key, so these are safe to repeat after a crash. */
function delegating<Input>(
  tool: Omit<Tool<Input, TaskHost>, "concurrent" | "access"> & Partial<Pick<Tool<Input>, "access">>,
): Tool<Input, TaskHost> {
  return { concurrent: () => true, access: () => ({ kind: "none" }), ...tool };
}

export const taskTool = delegating({
  name: "Task",
  description:
    "Starts a child agent with a fresh context, and returns its report. It sees only `prompt`. " +
    "Task calls in one reply run at once. `items` starts one child for each string, with {item} in the prompt standing for it. " +
    "With `run_in_background` the call returns at once, and the report comes later as a message.",
  input: taskInput,
  summarize: ({ description, items, items_file: file }) =>
    items || file ? `${description} (${items ? `${items.length} items` : `items in ${file}`})` : description,
  access: ({ subagent_type }) => ({ kind: "agent", type: subagent_type || DEFAULT_TYPE }),
  async run({ items_file: file, ...given }, context) {
    if (file !== undefined && given.items) throw new Error("Give `items` or `items_file`, not both.");
    // The file may have changed since a call that is repeated first read it.
    const isRead = file !== undefined && !(await context.host.hasCall(context.callKey));
    const input = isRead
      ? { ...given, items: await itemsIn(file, `${given.prompt}\n${given.verify ?? ""}`, context) }
      : given;
    const { verify, items = [undefined], output_schema } = input;
    if (items.length === 0) return { text: `${file} holds no items, so no child was started.` };
    if (output_schema) await compileSchema(output_schema);
    // The run itself runs this command, so it must be one that the agent could run.
    for (const command of new Set(
      verify && (file === undefined || isRead) ? items.map((item) => fillItem(verify, item)) : [],
    )) {
      await context.require({ kind: "shell", command });
    }
    return context.host.startChildren(input, placeOf(context));
  },
});

export const taskMessageTool = delegating({
  name: "TaskMessage",
  description:
    "Steers a running child. Or continues one that has ended, with its context intact, and returns its new report.",
  input: z.object({ agent_id: filled(), message: filled() }),
  summarize: ({ agent_id, message }) => `${agent_id}: ${message}`,
  run: ({ agent_id, message }, context) => context.host.messageChild(agent_id, message, placeOf(context)),
});

export const taskStopTool = delegating({
  name: "TaskStop",
  description: "Stops a child, and returns what it had found.",
  input: z.object({ agent_id: filled() }),
  summarize: ({ agent_id }) => agent_id,
  run: ({ agent_id }, context) => context.host.stopChild(agent_id, placeOf(context)),
});

export const taskListTool = delegating({
  name: "TaskList",
  description: "Lists your children and their statuses. Never poll with it: reports come by themselves.",
  input: z.object({}),
  summarize: () => "",
  run: async (_input, { host }) => ({ text: (await host.listChildren()) || "You have no children." }),
});

/** Their results hold children's reports, which cost far more to get again than any other result. */
export const REPORTING_TOOLS: ReadonlySet<string> = new Set([
  taskTool.name,
  taskMessageTool.name,
  taskStopTool.name,
  "Workflow",
]);

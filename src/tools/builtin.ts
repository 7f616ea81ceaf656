import { bashTool } from "./bash.js";
import { editTool } from "./edit.js";
import { globTool } from "./glob.js";
import { grepTool } from "./grep.js";
import { readTool } from "./read.js";
import { type TaskHost, taskListTool, taskMessageTool, taskStopTool, taskTool } from "./task.js";
import { todoWriteTool } from "./todo-write.js";
import type { LockHost, Tool } from "./tool.js";
import { webFetchTool } from "./web-fetch.js";
import { webSearchTool } from "./web-search.js";
import { workflowTool } from "./workflow.js";
import { writeTool } from "./write.js";

export type BuiltinTool = Tool<unknown, LockHost & TaskHost>;

export const DELEGATION_TOOLS: readonly BuiltinTool[] = [
  taskTool,
  taskMessageTool,
  taskStopTool,
  taskListTool,
  workflowTool as unknown as BuiltinTool,
];

/** Those whose `concurrent` calls neither change nor spend anything. */
export const READING_TOOLS: ReadonlySet<string> = new Set(
  [readTool, globTool, grepTool, bashTool, todoWriteTool].map(({ name }) => name),
);

export const BUILTIN_TOOLS: ReadonlyMap<string, BuiltinTool> = new Map(
  [
    readTool,
    writeTool,
    editTool,
    globTool,
    grepTool,
    bashTool,
    webFetchTool,
    webSearchTool,
    todoWriteTool,
    ...DELEGATION_TOOLS,
  ].map((tool) => [tool.name, tool as BuiltinTool]),
);

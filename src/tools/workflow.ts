import * as z from "zod";
import type { WorkflowSource } from "../transcript/workflow-records.js";
import { resolvePath } from "./files/paths.js";
import type { CallPlace } from "./task.js";
import type { Tool, ToolOutput } from "./tool.js";

const input = z.object({
  script: z.string().optional(),
  name: z.string().optional(),
  scriptPath: z.string().optional(),
  args: z.unknown().optional(),
  resumeFromRunId: z.string().optional(),
});
type Input = z.infer<typeof input>;

export type WorkflowRequest = Pick<Input, "name" | "args" | "resumeFromRunId"> & {
  /** Not called when the call is repeated after a crash, by when the file may be gone. */
  readSource: () => Promise<WorkflowSource | undefined>;
};

/** Only the parent of all has the tool, so its call never crosses to a thread or a worker. */
export interface WorkflowHost {
  runWorkflow(request: WorkflowRequest, place: CallPlace): Promise<ToolOutput>;
}

export const workflowTool: Tool<Input, WorkflowHost> = {
  name: "Workflow",
  description:
    "Runs a script that passes results from agent to agent, for a large job of several stages. " +
    "Call it with no input first, for the reference.",
  input,
  // The run knows the call by its key, so it is safe to repeat after a crash.
  concurrent: () => true,
  access: ({ scriptPath }, cwd) =>
    scriptPath ? { kind: "read", path: resolvePath(scriptPath, cwd) } : { kind: "none" },
  summarize: ({ script, name, scriptPath, resumeFromRunId }) =>
    name || scriptPath || /name: *["'`](.*?)["'`]/.exec(script ?? "")?.[1] || resumeFromRunId || "reference",
  run({ script, scriptPath, ...request }, context) {
    const readSource = async (): Promise<WorkflowSource | undefined> => {
      const text = scriptPath ? (await import("./script-tools.js")).readWhole(scriptPath, context) : script;
      return text ? { file: scriptPath || "script", source: text } : undefined;
    };
    return context.host.runWorkflow({ ...request, readSource }, { key: context.callKey, maxBytes: context.maxBytes });
  },
};

import type { Tool, ToolContext, ToolOutput } from "../../src/tools/tool.js";
import { addSeen, type SeenFile } from "../../src/transcript/seen-files.js";
import { toolContext } from "../support/tool-context.js";

/** Calls tools as the loop does: input goes through the schema, and what the agent saw is remembered. */
export function agentIn(cwd: string, overrides: Partial<ToolContext> = {}) {
  const seen = new Map<string, SeenFile>();
  const context = toolContext(cwd, { seen, ...overrides });
  return async <Input>(tool: Tool<Input>, input: Input): Promise<ToolOutput> => {
    const output = await tool.run(tool.input.parse(input), context);
    if (output.seen) addSeen(seen, output.seen, tool.name, 0);
    return output;
  };
}

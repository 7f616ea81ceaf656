import { messageOf } from "../base/errors.js";
import type { CustomTool } from "../tools/custom.js";
import { describeBadInput } from "../tools/schema.js";
import type { ToolOutput } from "../tools/tool.js";
import type { LiveAgent } from "./live-agent.js";

const DEFAULT_TIMEOUT_MS = 600_000;

/** Runs a tool given in code. The agent goes on at a timeout or a stop, whether or not the tool heeds its signal. */
export function callCustomTool(
  agent: LiveAgent,
  tool: CustomTool,
  input: unknown,
  toolUseId: string,
): Promise<ToolOutput> {
  const { name, timeout = DEFAULT_TIMEOUT_MS } = tool;
  const controller = new AbortController();
  let returned = false;
  const call = async (): Promise<ToolOutput> => {
    const parsed = await tool.input.safeParseAsync(input);
    if (!parsed.success) return { text: describeBadInput(name, parsed.error), isError: true };
    const value = await tool.run(parsed.data, { signal: controller.signal, agentId: agent.node.id, toolUseId });
    return { text: typeof value === "string" ? value : (JSON.stringify(value) ?? "") };
  };
  return agent.wait<ToolOutput>((resolve) => {
    const timer = setTimeout(
      () => resolve({ text: `${name} did not finish in ${timeout} ms, and its effect is unknown.`, isError: true }),
      timeout,
    );
    void call()
      .catch((error: unknown) => ({ text: `${name} failed: ${messageOf(error)}`, isError: true }))
      .then((output) => {
        returned = true;
        resolve(output);
      });
    return () => {
      clearTimeout(timer);
      if (!returned) controller.abort();
    };
  }, true);
}

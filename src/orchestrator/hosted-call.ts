import { messageOf } from "../base/errors.js";
import { startLimit } from "../base/time-limit.js";
import type { HostedTool, ToolOutput } from "../tools/tool.js";
import type { LiveAgent } from "./live-agent.js";

/** Runs a tool that lives on this thread. The agent goes on at a timeout or a stop, whether or not the tool heeds its signal. */
export function callHostedTool(
  agent: LiveAgent,
  tool: HostedTool,
  input: unknown,
  toolUseId: string,
): Promise<ToolOutput> {
  const { definition, timeoutMs, readOnly } = tool;
  const controller = new AbortController();
  let returned = false;
  const failure = (what: string): ToolOutput => ({ text: `${definition.name} ${what}`, isError: true });
  return agent.wait<ToolOutput>((resolve) => {
    const limit = startLimit(timeoutMs, () =>
      resolve(failure(`did not finish in ${timeoutMs} ms, and its effect is unknown.`)),
    );
    void tool
      .call(input, { signal: controller.signal, agentId: agent.node.id, toolUseId })
      .catch((error: unknown) => failure(`failed: ${messageOf(error)}`))
      .then((output) => {
        returned = true;
        resolve(readOnly ? output : { ...output, untracked: true });
      });
    return () => {
      limit.clear();
      if (!returned) controller.abort();
    };
  }, true);
}

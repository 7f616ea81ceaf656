// A script's sh(), read() and glob(). Each passes the hooks and the rules as Bash, Read or Glob.
import { oneLine } from "../../base/text.js";
import type { Agent } from "../../loop/agent.js";
import { authorize, Denied } from "../../loop/authorize.js";
import { Paused } from "../../loop/host.js";
import { type Runnable, withAfterwords } from "../../loop/tool-call.js";
import { redactKeys } from "../../model/connection.js";
import { inMainCheckout } from "../../policy/copy.js";
import { realPath } from "../../policy/paths.js";
import { onlyLooks } from "../../policy/shell/routine.js";
import { bashTool } from "../../tools/bash.js";
import { splitPattern } from "../../tools/files/globs.js";
import { resolvePath } from "../../tools/files/paths.js";
import { globTool } from "../../tools/glob.js";
import { readTool } from "../../tools/read.js";
import { KILLED, listFiles, readWhole, runCommand, TOO_LONG } from "../../tools/script-tools.js";
import type { ToolContext, ToolOutput } from "../../tools/tool.js";
import type { CallOf } from "../../workflow/messages.js";
import { type CallResult, questionKeyOf, type WorkflowContext } from "./context.js";

const CUT_OFF = "[The run was stopped while this command ran, so its effect is unknown]";

/** Gives the call's output, and its text as hooks leave it. Throws `Denied`. */
async function perform<Input, Output extends ToolOutput>(
  caller: Agent,
  key: string,
  tool: Pick<Runnable["tool"], "name">,
  given: Input,
  run: (input: Input, context: ToolContext) => Output | Promise<Output>,
): Promise<{ output: Output; text: string }> {
  // A parent's script is the parent's own work, and gains no tool by being a script.
  if (caller.assignment.parentId && !caller.setup.tools.some(({ name }) => name === tool.name))
    throw new Denied(`The parent has no ${tool.name} tool, so its script has none.`, null);
  const { input } = await authorize(caller, {
    tool: tool as Runnable["tool"],
    input: given,
    key: questionKeyOf(caller, key),
    toolUseId: key,
  });
  const { host, policy, signal, processes, env, setup } = caller;
  const output = await run(input as Input, { host, policy, signal, processes, env } as unknown as ToolContext);
  const use = { type: "tool_use", id: key, name: tool.name, input } as const;
  const { text } = await withAfterwords(caller, { use }, input, { ...output, seen: undefined }, []);
  return { output, text: redactKeys(text, setup.connections) };
}

export async function shell(
  context: WorkflowContext,
  { command, timeout, repeatable }: CallOf<"sh">,
  key: string,
): Promise<CallResult> {
  const { run, agent, flow, folder } = context;
  const cutOff = (): CallResult => {
    run.warn(
      `\`${oneLine(command, 80)}\` was cut off, and is not run again in this pass. The script gets exit code ${KILLED}.`,
    );
    return { value: { code: KILLED, stdout: "", stderr: CUT_OFF }, failed: true, changed: true };
  };
  if (flow.openCommands.has(key)) return cutOff();
  let isRoutine = repeatable || (await onlyLooks(command, folder.caller.policy));
  const timeoutMs = timeout ?? run.plan.settings.verifyTimeout * 1000;
  return folder.use(async (caller) => {
    const { output, text } = await perform(caller, key, bashTool, { command }, async (input, tools) => {
      if (input.command !== command && !repeatable) isRoutine = await onlyLooks(input.command, caller.policy);
      return runCommand(input.command, timeoutMs, tools, () => {
        agent.throwIfHalted();
        if (!isRoutine && !run.record({ type: "workflow_command", agentId: agent.node.id, call: key, command }))
          throw new Paused("The command could not be recorded.");
      });
    });
    // One that was killed has no result, and is judged again at a resume.
    if (output.code === KILLED) agent.signal.throwIfAborted();
    const { code, changed: files = [], untracked, isTooLong } = output;
    // A commit or an install changes no file that is watched, and yet changes what later commands see.
    const hadEffect = files.length > 0 || (!isRoutine && code === 0);
    const changed =
      (untracked && !isRoutine) || (hadEffect ? files.map((file) => inMainCheckout(file, caller.policy)) : undefined);
    const facts = { changed, failed: code !== 0, reads: isRoutine || undefined };
    if (isTooLong) return { ...facts, error: TOO_LONG };
    // A hook that replaces the output means all of it.
    const stderr = text === redactKeys(output.text, caller.setup.connections) ? output.stderr : "";
    return { ...facts, value: { code, stdout: text, stderr: redactKeys(stderr, caller.setup.connections) } };
  }, !isRoutine);
}

export function read(
  { folder }: WorkflowContext,
  { path }: Pick<CallOf<"read">, "path">,
  key: string,
): Promise<CallResult> {
  return folder.use(async (caller) => {
    const { text } = await perform(caller, key, readTool, { file_path: path }, ({ file_path }, tools) => ({
      text: readWhole(file_path, tools),
    }));
    return { value: text, reads: [inMainCheckout(realPath(resolvePath(path, caller.policy.cwd)), caller.policy)] };
  }, false);
}

export function glob({ folder }: WorkflowContext, call: CallOf<"glob">, key: string): Promise<CallResult> {
  return folder.use(async (caller) => {
    const patterns = [call.pattern].flat();
    const found = new Set<string>();
    for (const [index, pattern] of patterns.entries()) {
      const { output, text } = await perform(caller, `${key}+${index}`, globTool, { pattern }, async (input, tools) => {
        const paths = await listFiles([input.pattern], tools);
        return { text: paths.join("\n"), paths };
      });
      for (const path of text === output.text ? output.paths : text.split("\n")) found.add(path);
    }
    const reads = patterns.map((pattern) =>
      inMainCheckout(splitPattern(pattern, caller.policy.cwd).folder, caller.policy),
    );
    return { value: [...found].sort(), reads };
  }, false);
}

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { type HookInput, parseHooks } from "../../../src/policy/hooks/config.js";
import { HookRunner, type HookRunnerOptions } from "../../../src/policy/hooks/runner.js";
import { tempFolder } from "../../support/folders.js";

export const sh = (command: string, fields: object = {}) => ({ type: "command", command, ...fields });
export const prints = (output: object) => sh(`echo '${JSON.stringify(output)}'`);
export const on = (event: string, ...hooks: unknown[]) => ({ [event]: [{ hooks }] });

/** A runner in a folder of its own. `fire` sends a Write call unless `fields` say otherwise. */
export function hooked(value: unknown, options: Partial<HookRunnerOptions> & { agentType?: string } = {}) {
  const folder = tempFolder();
  const { hooks } = parseHooks(value, { origin: () => "settings.json:1", agentType: options.agentType });
  const env = { PATH: process.env.PATH ?? "", HOME: folder, ...options.env };
  const runner = new HookRunner(hooks, { projectDir: folder, matchesRule: async () => true, ...options, env });
  onTestFinished(() => runner.close());
  const fire = (event: string, fields: object = {}, signal = new AbortController().signal) => {
    const call = { tool_name: "Write", tool_input: { file_path: "a" }, tool_use_id: "t1" };
    const input = { session_id: "run", transcript_path: "/t", cwd: folder, hook_event_name: event, ...call, ...fields };
    return runner.run(input as HookInput, signal);
  };
  const read = (name: string) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "");
  const written = (name: string) => vi.waitUntil(() => read(name), { timeout: 30_000 });
  return { folder, runner, fire, read, written };
}

import { resume, workflow } from "brood";
import type { ScriptedServerOptions } from "brood/testing";
import { scene } from "../support/scene.js";

/** A whole script, whose body begins on line 2. */
export const scriptOf = (body: string) => `export const meta = { name: "job", description: "A job" };\n${body}`;

export const FAILS = { error: { status: 400 } };

/** By default each agent answers with its prompt in capitals. */
export async function workflowScene(
  script: ScriptedServerOptions["script"] = ({ prompt }) => prompt.toUpperCase(),
  more: Parameters<typeof scene>[1] = {},
) {
  const stage = await scene(script, more);
  let seen = 0;
  return {
    ...stage,
    flow: (body: string, options: Parameters<typeof workflow>[0] = {}) =>
      workflow({ script: scriptOf(body), ...stage.options, ...options }),
    again: (id: string, options: Parameters<typeof resume>[1] = {}) =>
      resume(id, { ...stage.options, ...options }).result,
    /** The prompts of the requests since this was last called. */
    newPrompts: () => {
      const prompts = stage.server.requests.slice(seen).map(({ prompt }) => prompt);
      seen += prompts.length;
      return prompts;
    },
  };
}

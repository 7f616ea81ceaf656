import { resolve } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import { nestsTooDeeply, TOO_DEEP } from "../../base/nesting.js";
import type { PassRecord } from "../../transcript/workflow-records.js";
import type { WorkflowFunction } from "../../workflow/function.js";

/** One of `file`, `script` and `run` says what a workflow does. */
export interface WorkflowChoice<Args = unknown> {
  /** The path of a script. */
  file?: string;
  /** The text of a script. */
  script?: string;
  /** Your own function, which gets the calls of a script. */
  run?: WorkflowFunction<Args>;
  /** Any JSON value. */
  args?: Args;
}

/** Nothing if none of the three is given. */
export async function scriptOf<Args>({
  file,
  script,
  run,
}: WorkflowChoice<Args>): Promise<Pick<PassRecord, "meta" | "script"> | undefined> {
  if ([file, script, run].filter((given) => given !== undefined).length > 1)
    throw new UsageError("Give only one of file, script and run.");
  if (run !== undefined) {
    if (typeof run !== "function") throw new UsageError("Option run is not valid: it must be a function.");
    return {
      meta: { name: run.name && run.name !== "run" ? run.name : "workflow", description: "A function in code" },
      script: null,
    };
  }
  if (file === undefined && script === undefined) return undefined;
  if (typeof (file ?? script) !== "string") throw new UsageError("Options file and script must be text.");
  const [{ parseScript }, { readScript }] = await Promise.all([
    import("../../workflow/script.js"),
    import("../../workflow/catalog.js"),
  ]);
  const parsed =
    file === undefined ? parseScript({ file: "script", source: script as string }) : readScript(resolve(file));
  return { meta: parsed.meta, script: { file: parsed.file, source: parsed.source } };
}

/** As the script will get them, now and after a resume. */
export function argsOf(given: unknown): unknown {
  if (nestsTooDeeply(given)) throw new UsageError(`The args are ${TOO_DEEP}, or hold themselves.`);
  try {
    return given === undefined ? undefined : JSON.parse(JSON.stringify(given));
  } catch (error) {
    throw new UsageError(`The args must be JSON: ${messageOf(error)}`);
  }
}

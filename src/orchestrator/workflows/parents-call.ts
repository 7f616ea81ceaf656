// What a parent's Workflow call asks for.
import { UntrustedError } from "../../config/user-files.js";
import type { WorkflowRequest } from "../../tools/workflow.js";
import type { PassRecord } from "../../transcript/workflow-records.js";
import { findWorkflow, listAll } from "../../workflow/catalog.js";
import { referenceOf } from "../../workflow/reference.js";
import { parseScript } from "../../workflow/script.js";
import type { Plan } from "../setup/plan.js";

const HOW_TO_CALL = `For one round of children, Task is simpler. Call Workflow with one of \`script\` (the text), \`scriptPath\` or \`name\`, and any \`args\`. It returns when the script has ended. To go on after a failure, or with a mended script, add \`resumeFromRunId\` with the id of its report: agents that completed are not run again.`;

export async function referenceFor({ files }: Plan): Promise<string> {
  return referenceOf(HOW_TO_CALL, await listAll(files.workflows));
}

/** Nothing if the call names no script. */
export async function scriptAskedFor(
  { name, readSource }: WorkflowRequest,
  { files }: Plan,
): Promise<Pick<PassRecord, "meta" | "script"> | undefined> {
  const source = await readSource();
  if (!source && !name) return undefined;
  const script = source
    ? parseScript(source)
    : await findWorkflow(name as string, files.workflows).catch((error: unknown) => {
        if (!(error instanceof UntrustedError)) throw error;
        throw new Error(
          `The workflow ${name} is the project's, and the user has not trusted it. They can, with \`brood trust\`.`,
        );
      });
  return { meta: script.meta, script: { file: script.file, source: script.source } };
}

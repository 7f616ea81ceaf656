import { UsageError } from "../base/errors.js";
import { namesItem } from "../base/fill-item.js";
import { outputNote } from "../checks/verify.js";
import type { Isolation } from "../workspace/isolation.js";
import { verifiesAtEnd } from "./merging/ownership.js";
import type { RunContext } from "./run-context.js";

/** Tries the user's check on the files as they are. A map whose check fails already would only spend in vain. */
export async function firstCheck(run: RunContext, open: () => Promise<Isolation>, signal: AbortSignal): Promise<void> {
  const { kind, settings } = run.plan;
  const { verify } = settings;
  if (!verify || namesItem(verify)) return;
  run.emit({ type: "notice", message: `Checking that \`${verify}\` passes before any change.` });
  const { ok, output } = await (await open()).checkBaseline(verify, signal);
  if (ok) return;
  const problem = `\`${verify}\` fails before any change, in a copy of the working folder`;
  if (kind === "map" && !verifiesAtEnd(run.plan))
    throw new UsageError(
      `${problem}, so no child's work could be merged. Mend that first; or, if the job is to make it pass, add --verify-at end. ${outputNote(output)}`,
    );
  run.warn(`${problem}. Only work that makes it pass will be merged. ${outputNote(output)}`);
}

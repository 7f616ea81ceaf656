import { relative } from "node:path";
import { oneLine } from "../../base/text.js";
import { outputNote } from "../../checks/verify.js";
import type { MergeFailure } from "../../loop/host.js";
import type { EnteredCopy, LandResult } from "../../workspace/isolation.js";

export type Refusal =
  (Exclude<LandResult, { kind: "merged" }> & { leftOut: string[] }) | { kind: "unapproved"; what: string };

const MAY_NEED_OTHERS =
  "If it can pass only together with changes that other agents are making, leave it as it is and say so: refused changes are tried together in the end.";

const NOT_CHECKED =
  "An ignored file counts only if you wrote it with Write or Edit, outside installed packages, so the check did not have:";

function conflictsIn(files: readonly string[], { cwd }: EnteredCopy): string {
  return oneLine(files.map((path) => relative(cwd, path)).join(", "), 300);
}

function verdictOn({ command, timedOut }: Extract<LandResult, { kind: "failed" }>): string {
  return `\`${oneLine(command, 200)}\` ${timedOut ? "timed out" : "fails"}`;
}

/** What an agent is told. `problem` may become its error, so it names no copy: that is soon another's. */
export function mergeFailureOf(refusal: Refusal, copy: EnteredCopy, hasSiblings: boolean): MergeFailure {
  switch (refusal.kind) {
    case "unapproved":
      return {
        problem: `it changes ${refusal.what}, and that needs the user's yes`,
        advice: "Put that back as it was, and do the task without changing it. If you cannot, say so in your report.",
      };
    case "conflict":
      return {
        problem: `it conflicts with other changes in ${conflictsIn(refusal.files, copy)}`,
        advice:
          "Your copy now has those changes, with conflict markers. Read the files again, keep what both sides meant, and remove the markers.",
      };
    case "failed": {
      const output = refusal.output.replaceAll(`${copy.mainRoot}/`, () => `${copy.root}/`);
      const leftOut = refusal.leftOut.length > 0 ? [`${NOT_CHECKED} ${oneLine(refusal.leftOut.join(", "), 300)}.`] : [];
      if (refusal.isUnchanged)
        return {
          problem: `no file was changed, and ${verdictOn(refusal)}`,
          advice: [
            "Change the files with your tools, so that the command passes.",
            ...leftOut,
            outputNote(output),
          ].join(" "),
        };
      const sentences = [
        "Your copy now holds your work merged with everyone else's. Mend it so that the command passes.",
        ...leftOut,
        ...(hasSiblings ? [MAY_NEED_OTHERS] : []),
        outputNote(output),
      ];
      const hint = refusal.mayNeedSetup ? ", perhaps since new dependencies are installed only with --setup" : "";
      return { problem: `${verdictOn(refusal)} with it${hint}`, advice: sentences.join(" ") };
    }
  }
}

/** What a repair child is told. Its copy is not known yet, so paths are relative. */
export function failureToRepair(
  refusal: Exclude<LandResult, { kind: "merged" }>,
  copy: EnteredCopy,
  maxLines = Infinity,
): string {
  if (refusal.kind === "conflict")
    return `The user has changed the same lines meanwhile. Keep what both sides meant, and remove the conflict markers from: ${conflictsIn(refusal.files, copy)}`;
  const top = relative(copy.cwd, copy.root) || ".";
  const lines = refusal.output.replaceAll(`${copy.mainRoot}/`, () => `${top}/`).split("\n");
  return `${verdictOn(refusal)}. ${outputNote(lines.slice(-maxLines).join("\n"))}`;
}

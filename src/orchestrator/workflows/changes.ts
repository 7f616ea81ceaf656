// Whether a result of an earlier pass still holds.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import type { Policy } from "../../policy/access.js";
import { isInside } from "../../policy/paths.js";
import { onlyLooks } from "../../policy/shell/routine.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { readAgentRecords } from "../../transcript/agent-transcript.js";
import type { ToolUseBlock } from "../../transcript/content.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { ResultRecord } from "../../transcript/workflow-records.js";

/** Files and folders, or true for any. */
type Reads = NonNullable<ResultRecord["reads"]>;

const ranAt = ({ n, keptFrom }: ResultRecord): number => keptFrom ?? n;

/** The files changed by the calls whose results the script has had in this pass, and the record at which each last was. */
export class Changes {
  readonly #files = new Map<string, number>();
  #latest = 0;
  #latestUnknown = 0;

  add(result: ResultRecord): void {
    const { changed } = result;
    if (!changed) return;
    this.#latest = Math.max(this.#latest, ranAt(result));
    if (changed === true) this.#latestUnknown = Math.max(this.#latestUnknown, ranAt(result));
    else for (const file of changed) this.#files.set(file, Math.max(this.#files.get(file) ?? 0, ranAt(result)));
  }

  anySince(result: ResultRecord): boolean {
    return this.#latest > ranAt(result);
  }

  /** Whether a call that ran later than `result` changed something that it read. */
  outdate(result: ResultRecord, reads: Reads | undefined): boolean {
    if (reads === undefined || !this.anySince(result)) return false;
    if (reads === true || (reads.length > 0 && this.#latestUnknown > ranAt(result))) return true;
    return [...this.#files].some(([file, at]) => at > ranAt(result) && reads.some((path) => isInside(path, file)));
  }
}

/**
 * Whether what `read` or `glob` looked at was written after `time`. Nobody records what a program writes to ignored
 * files, such as a test's report. A glob of the working folder leaves those out.
 */
export function wasWrittenSince(time: number, reads: Reads | undefined, cwd: string): boolean {
  return (
    Array.isArray(reads) && reads.some((path) => path !== cwd && (attempt(() => statSync(path).mtimeMs) ?? 0) > time)
  );
}

/** What an agent and those below it read, in the user's folder. Undefined if they did more than look. */
export async function readsOf(node: AgentNode, runDir: string, policy: Policy): Promise<Reads | undefined> {
  const paths: string[] = [];
  let readsAnything = false;
  for (const { name, outcome } of node.subtree()) {
    if (outcome?.filesChanged.length || outcome?.isolation?.unmerged) return undefined;
    let folder = policy.cwd;
    let uses: ToolUseBlock[] = [];
    const inUsersFolder = (path: string): string => {
      const whole = resolve(folder, path);
      return isInside(folder, whole) ? policy.cwd + whole.slice(folder.length) : whole;
    };
    for (const record of readAgentRecords(runPaths.transcript(runDir, name), () => undefined)) {
      if (record.type === "user") folder = record.folder ?? folder;
      if (record.type === "reply") uses = record.content.filter((block) => block.type === "tool_use");
      if (record.type === "tool_result" && record.seen) paths.push(inUsersFolder(record.seen.path));
      if (record.type !== "tool_start") continue;
      const {
        command = "",
        file_path,
        path = ".",
      } = (uses[record.index]?.input ?? {}) as Record<string, string | undefined>;
      if (record.name === "Bash") {
        if (!(await onlyLooks(command, policy))) return undefined;
        readsAnything = true;
      } else if (record.name === "Grep" || record.name === "Glob") paths.push(inUsersFolder(path));
      // A file that was not there counts too.
      else if (file_path !== undefined && /^(Read|Write|Edit)$/.test(record.name)) paths.push(inUsersFolder(file_path));
      else if (!record.repeatable) return undefined;
    }
  }
  return readsAnything || paths;
}

import { join, relative } from "node:path";
import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { realPath } from "../../policy/paths.js";
import type { FileChange } from "../../transcript/run-records.js";
import { displayPath, resolvePath } from "./paths.js";
import type { LockedFile } from "./save-file.js";

/** So little that the first change is on the first lines. */
const CONTEXT_LINES = 2;

interface DryRun {
  filePath: string;
  cwd: string;
  /** The file as it is, if it exists, and as it would be. Throws what the call would. */
  texts(this: void, file: Pick<LockedFile, "path" | "name">): [before: string | undefined, after: string];
  /** What the call's input alone says of the change. */
  asked: [before: string, after: string];
}

/** What a call would do to a file if it ran now. */
export async function previewOf({ filePath, cwd, texts, asked }: DryRun): Promise<FileChange> {
  const { diffOf, linesIn } = await import("../../base/diff.js");
  try {
    const given = resolvePath(filePath, cwd);
    const path = realPath(given);
    const isPlain = path === given || path === join(realPath(cwd), relative(cwd, given));
    const [before, after] = texts({ path, name: displayPath(given, cwd) });
    return {
      ...(!isPlain && { target: displayPath(path, cwd) }),
      ...(before === undefined
        ? { isNew: true, diff: linesIn(after).map((line) => `+${line}`) }
        : { diff: diffOf(before, after, true, CONTEXT_LINES) }),
    };
  } catch (error) {
    const problem = oneLine(messageOf(error).split(/(?<=\.)\s/, 1)[0] ?? "", 300);
    return { problem, diff: diffOf(...asked, false, CONTEXT_LINES) };
  }
}

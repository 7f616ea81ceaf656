import { realPath } from "../../policy/paths.js";
import type { ShellEffects } from "../../policy/shell/effects.js";
import { OpenFile } from "../files/open-file.js";
import type { ToolOutput } from "../tool.js";

const PRINTERS = new Set(["cat", "head", "nl", "sed", "tail"]);
const LINE_NUMBERS = /^ *\d+(\t|$)/gm;

/**
 * The first file that a read-only line printed whole. The command names the candidates, and the output must hold the
 * file as it is now, so a cut, a filter or a change since then all count against it.
 */
export function printedFile({ readOnly, parts }: ShellEffects, output: string): ToolOutput["seen"] {
  const printers = readOnly ? parts.filter(({ invocation }) => PRINTERS.has(invocation.name)) : [];
  for (const { path } of printers.flatMap(({ reads }) => reads)) {
    const version = versionShown(path, output);
    if (version !== undefined) return { path: realPath(path), version };
  }
  return undefined;
}

function versionShown(path: string, output: string): string | undefined {
  let file: OpenFile | undefined;
  try {
    file = new OpenFile(path, path);
    if (file.size > 2 * Buffer.byteLength(output)) return undefined;
    const content = file.readAll().toString().trimEnd();
    return output.includes(content) || output.replace(LINE_NUMBERS, "").includes(content) ? file.version : undefined;
  } catch {
    // What cannot be opened was not printed.
    return undefined;
  } finally {
    file?.close();
  }
}

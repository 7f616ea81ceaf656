import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import * as z from "zod";
import { plural } from "../base/text.js";
import type { SeenFile } from "../transcript/seen-files.js";
import { withinMaxBytes } from "./files/bounds.js";
import { OpenFile } from "./files/open-file.js";
import { resolvePath } from "./files/paths.js";
import { previewOf } from "./files/preview.js";
import { changeFile, type LockedFile, refuseIfTooLarge } from "./files/save-file.js";
import type { Tool } from "./tool.js";

const BOM = "\uFEFF";

const schema = z.object({ file_path: z.string(), content: z.string() });

export const writeTool: Tool<z.infer<typeof schema>> = {
  name: "Write",
  description: "Create a file and its folders, or replace a file that you have Read. To change part of one, use Edit.",
  input: schema,
  concurrent: () => false,
  access: (input, cwd) => ({ kind: "write", path: resolvePath(input.file_path, cwd) }),
  summarize: (input) => input.file_path,
  preview: ({ file_path: filePath, content }, { policy, seen }) =>
    previewOf({
      filePath,
      cwd: policy.cwd,
      asked: ["", content],
      texts(file) {
        refuseIfTooLarge(Buffer.byteLength(content), "The content");
        if (!existsSync(file.path)) return [undefined, content];
        const old = textSeen(file, seen.get(file.path));
        return [old, inStyleOf(old, content)];
      },
    }),
  run: withinMaxBytes((input, context) =>
    changeFile(input.file_path, context, (file) => {
      refuseIfTooLarge(Buffer.byteLength(input.content), "The content");
      const exists = existsSync(file.path);
      const bytes = Buffer.from(inStyleOf(exists ? textSeen(file, context.seen.get(file.path)) : "", input.content));
      const version = file.save(bytes);
      return {
        text: `${exists ? "Replaced" : "Created"} ${file.name} (${plural(bytes.length, "byte")}).`,
        seen: { path: file.path, version },
        changed: [file.path],
      };
    }),
  ),
};

/** Read shows neither a byte order mark nor CRLF, so a model could not keep them by itself. */
function inStyleOf(old: string, content: string): string {
  const mark = old.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  if (!old.includes("\r\n") || content.includes("\r")) return mark + content;
  // Where endings are mixed, a line that was there keeps its own, and a new one gets the commoner.
  const lines = old.replace(BOM, "").split("\n").slice(0, -1);
  const endings = new Map<string, string[]>();
  for (const line of lines.toReversed()) {
    const [text, ending] = line.endsWith("\r") ? [line.slice(0, -1), "\r\n"] : [line, "\n"];
    if (!endings.get(text)?.push(ending)) endings.set(text, [ending]);
  }
  const usual = lines.filter((line) => line.endsWith("\r")).length * 2 > lines.length ? "\r\n" : "\n";
  const fresh = content.split("\n");
  const last = fresh.pop();
  return mark + fresh.map((text) => text + (endings.get(text.replace(BOM, ""))?.pop() ?? usual)).join("") + last;
}

/** The text that a Write would replace. Throws unless the agent has been shown all of it, as it is now. */
function textSeen({ path, name }: Pick<LockedFile, "path" | "name">, seen: SeenFile | undefined): string {
  const file = new OpenFile(path, name);
  try {
    if (!seen) throw new Error(`${name} already exists. Read it before replacing it, or use Edit.`);
    if (seen.version !== file.version)
      throw new Error(`${name} has changed since you read it, so nothing was written. Read it again, or use Edit.`);
    refuseIfTooLarge(file.size, name);
    const bytes = file.readAll();
    if (!isUtf8(bytes) || bytes.includes(0)) {
      throw new Error(
        `${name} is not UTF-8 text, so Write would lose what Read could not show, and nothing was written. Use Edit, which keeps every other byte, or a shell command.`,
      );
    }
    if (seen.unread.length > 0) {
      throw new Error(
        `Not all of ${name} is in your context, so Write would lose the rest, and nothing was written. Use Edit, or first Read every page and the end of each cut line.`,
      );
    }
    return bytes.toString();
  } finally {
    file.close();
  }
}

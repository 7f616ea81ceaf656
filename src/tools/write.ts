import { closeSync, existsSync, openSync, readFileSync, readSync } from "node:fs";
import * as z from "zod";
import { plural } from "../base/text.js";
import { withinMaxBytes } from "./files/bounds.js";
import { OpenFile } from "./files/open-file.js";
import { resolvePath } from "./files/paths.js";
import { previewOf } from "./files/preview.js";
import { changeFile, type LockedFile, refuseIfTooLarge } from "./files/save-file.js";
import type { Tool } from "./tool.js";

const BOM = "\uFEFF";
const SAMPLE_BYTES = 64 * 1024;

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
        refuseIfUnseen(file, seen.get(file.path));
        return [readFileSync(file.path, "utf8"), inStyleOf(file.path, content)];
      },
    }),
  run: withinMaxBytes((input, context) =>
    changeFile(input.file_path, context, (file) => {
      refuseIfTooLarge(Buffer.byteLength(input.content), "The content");
      const exists = existsSync(file.path);
      if (exists) refuseIfUnseen(file, context.seen.get(file.path));
      const bytes = Buffer.from(exists ? inStyleOf(file.path, input.content) : input.content);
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
function inStyleOf(path: string, content: string): string {
  const buffer = Buffer.alloc(SAMPLE_BYTES);
  const fd = openSync(path, "r");
  const start = buffer.toString("utf8", 0, readSync(fd, buffer));
  closeSync(fd);
  const usesCrlf = start.includes("\r\n") && !/(?<!\r)\n/.test(start) && !content.includes("\r");
  const mark = start.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  return mark + (usesCrlf ? content.replaceAll("\n", "\r\n") : content);
}

function refuseIfUnseen({ path, name }: Pick<LockedFile, "path" | "name">, seenVersion: string | undefined): void {
  const current = new OpenFile(path, name);
  current.close();
  if (seenVersion === undefined) throw new Error(`${name} already exists. Read it before replacing it, or use Edit.`);
  if (seenVersion !== current.version) {
    throw new Error(`${name} has changed since you read it, so nothing was written. Read it again, or use Edit.`);
  }
}

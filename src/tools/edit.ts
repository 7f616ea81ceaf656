import { isAscii, isUtf8 } from "node:buffer";
import * as z from "zod";
import { plural } from "../base/text.js";
import type { Policy } from "../policy/access.js";
import { hiddenValuesOf, isBarredSecret } from "../policy/files.js";
import { Mask } from "../policy/mask.js";
import { ALL_UNREAD } from "../transcript/seen-files.js";
import { withinMaxBytes } from "./files/bounds.js";
import { closestLines } from "./files/closest-lines.js";
import { findText, type Span } from "./files/find-text.js";
import { OpenFile } from "./files/open-file.js";
import { resolvePath } from "./files/paths.js";
import { previewOf } from "./files/preview.js";
import { changeFile, type LockedFile, refuseIfTooLarge } from "./files/save-file.js";
import { splice } from "./files/splice.js";
import type { Tool } from "./tool.js";

const MAX_REPLACEMENTS = 100_000;

const schema = z.object({
  file_path: z.string(),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});
type Input = z.infer<typeof schema>;

export const editTool: Tool<Input> = {
  name: "Edit",
  description:
    "Replace text in a file. old_string must match exactly, indentation included and without Read's line numbers, " +
    "and only once unless replace_all is set.",
  input: schema,
  concurrent: () => false,
  access: (input, cwd) => ({ kind: "write", path: resolvePath(input.file_path, cwd) }),
  summarize: (input) => input.file_path,
  preview: (input, { policy }) =>
    previewOf({
      filePath: input.file_path,
      cwd: policy.cwd,
      asked: [input.old_string, input.new_string],
      texts(file) {
        const { bytes, edited } = workOut(file, input, policy);
        return [bytes.toString(), edited.toString()];
      },
    }),
  run: withinMaxBytes((input, context) =>
    changeFile(input.file_path, context, (file) => {
      const { version, spans, edited } = workOut(file, input, context.policy);
      const known = context.seen.get(file.path);
      const seen = { path: file.path, version: file.save(edited), ...(known?.unread[0] && { unread: ALL_UNREAD }) };
      // An agent that missed someone else's change must not be cleared to Write over it.
      const viewWasCurrent = known?.version === version;
      return {
        text: `Edited ${file.name} (${plural(spans.length, "replacement")}).`,
        changed: [file.path],
        ...(viewWasCurrent && { seen }),
      };
    }),
  ),
};

type NamedFile = Pick<LockedFile, "path" | "name">;

function workOut(
  file: NamedFile,
  input: Input,
  policy: Policy,
): { bytes: Buffer; version: string; spans: Span[]; edited: Buffer } {
  if (input.old_string === "") throw new Error("old_string is empty. To create or fill a file, use Write.");
  const { bytes, version } = load(file);
  refuseIfMangling(bytes, file.name, input.new_string);
  const spans = locate(bytes, file, input, policy);
  const edited = splice(bytes, spans, input.old_string, input.new_string);
  if (edited.equals(bytes)) throw new Error("This edit changes nothing: old_string and new_string are the same.");
  return { bytes, version, spans, edited };
}

function load({ path, name }: NamedFile): { bytes: Buffer; version: string } {
  const file = new OpenFile(path, name);
  try {
    refuseIfTooLarge(file.size, name);
    return { bytes: file.readAll(), version: file.version };
  } finally {
    file.close();
  }
}

function refuseIfMangling(bytes: Buffer, name: string, newText: string): void {
  if (["fffe", "feff"].includes(bytes.toString("hex", 0, 2))) {
    throw new Error(`${name} is UTF-16, which Edit cannot change safely. Convert it to UTF-8 first.`);
  }
  if (bytes.includes(0)) throw new Error(`${name} is a binary file, which Edit cannot change.`);
  if (!isAscii(Buffer.from(newText)) && !isUtf8(bytes)) {
    throw new Error(`${name} is not UTF-8, so new_string must be ASCII. Edit around the other characters.`);
  }
}

function locate(bytes: Buffer, { path, name }: NamedFile, input: Input, policy: Policy): Span[] {
  const { spans, count } = findText(bytes, input.old_string, MAX_REPLACEMENTS + 1);
  if (count === 0) {
    const shown = isBarredSecret(path, policy) ? Buffer.alloc(0) : new Mask(hiddenValuesOf(path, policy)).apply(bytes);
    const clue = closestLines(shown, input.old_string) ?? "Nothing there is close. Read the file again.";
    throw new Error(`old_string was not found in ${name}. ${clue}`);
  }
  if (spans.length > MAX_REPLACEMENTS) {
    throw new Error(
      `old_string matches over ${MAX_REPLACEMENTS} places in ${name}. Narrow it, or use a shell command.`,
    );
  }
  if (count > 1 && !input.replace_all) {
    throw new Error(`old_string matches ${count} places in ${name}. Add nearby lines to pick one, or set replace_all.`);
  }
  return spans;
}

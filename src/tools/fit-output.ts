import { writeFileSync } from "node:fs";
import { fitsBytes, headBytes } from "../base/text.js";
import { StorageError } from "../transcript/jsonl.js";

export function saveOutput(path: string, content: string | Buffer): void {
  try {
    writeFileSync(path, content, { mode: 0o600 });
  } catch (error) {
    throw new StorageError(path, error);
  }
}

/** `text` if it fits in `maxBytes`. If not, it is saved whole at `path`, and its start is returned with a word on that. */
export function fitOutput(text: string, maxBytes: number, path: string): string {
  if (fitsBytes(text, maxBytes)) return text;
  saveOutput(path, text);
  const notice = `\n[Cut to fit. All ${Buffer.byteLength(text)} bytes are in ${path}]`;
  return headBytes(text, maxBytes - Buffer.byteLength(notice)) + notice;
}

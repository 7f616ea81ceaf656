import { constants } from "node:fs";
import { open, realpath, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { codeOf } from "../base/errors.js";
import { isInside } from "../policy/paths.js";
import type { TextTest } from "./check.js";
import type { Judgement } from "./judgement.js";
import { judgeText } from "./text-check.js";

const MAX_FILE_MIB = 8;
const MAX_FILE_BYTES = MAX_FILE_MIB * 2 ** 20;

/** The agent left something that cannot be tested, which is its own fault. */
function unusable(output: string): Judgement {
  return { pass: false, output, isFinal: true };
}

async function judgeContent(path: string, test: TextTest): Promise<Judgement> {
  const info = await stat(path);
  if (!info.isFile()) return unusable("It is not a regular file.");
  if (info.size > MAX_FILE_BYTES) return unusable(`It is larger than ${MAX_FILE_MIB} MiB.`);
  // The flags and the end hold even if the file has been swapped since.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  return judgeText(test, await text(file.createReadStream({ end: MAX_FILE_BYTES })));
}

export async function judgeFile(workspace: string, path: string, test: TextTest | undefined): Promise<Judgement> {
  const root = await realpath(workspace);
  try {
    const target = await realpath(resolve(root, path));
    if (!isInside(root, target)) return unusable("It leads out of the workspace.");
    return test ? await judgeContent(target, test) : { pass: true, output: "It exists." };
  } catch (error) {
    const code = codeOf(error);
    if (code === "ENOENT" || code === "ENOTDIR")
      return { pass: false, output: "It does not exist.", isFinal: test !== undefined };
    if (code === "ELOOP" || code === "EACCES") return unusable(`It cannot be read (${code}).`);
    throw error;
  }
}

import { createReadStream } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import { stderr } from "./terminal/output.js";

export const STDIN = "-";
const MOST_MEGABYTES = 16;

async function readCapped(source: AsyncIterable<Buffer>, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > MOST_MEGABYTES * 2 ** 20) break;
      chunks.push(chunk);
    }
  } catch (error) {
    const reason = { ENOENT: "there is no such file", EISDIR: "it is a folder" }[codeOf(error) ?? ""];
    throw new UsageError(`Could not read ${name}: ${reason ?? messageOf(error)}.`);
  }
  if (size <= MOST_MEGABYTES * 2 ** 20) return Buffer.concat(chunks);
  throw new UsageError(
    `There is more than ${MOST_MEGABYTES} MB in ${name}. Keep long material in files that agents can read, and name those.`,
  );
}

async function readText(path: string, name: string): Promise<string> {
  if (path === STDIN && process.stdin.isTTY) stderr.line(`Reading ${name}. End it with Ctrl-D.`);
  const bytes = await readCapped(path === STDIN ? process.stdin : createReadStream(path), name);
  const advice = "Save it as plain text in UTF-8.";
  if (bytes.includes(0))
    throw new UsageError(`There are NUL bytes in ${name}, as in a binary or UTF-16 file. ${advice}`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(`There are bytes that are not valid UTF-8 in ${name}. ${advice}`);
  }
}

/** The prompt as given, or standard input for `-`. */
export async function readPrompt(argument: string): Promise<string> {
  return argument === STDIN ? (await readText(STDIN, "the prompt on standard input")).trimEnd() : argument;
}

/** One item for each line that is not blank, without the colours that a listing may come in. */
export async function readItems(path: string): Promise<string[]> {
  const text = await readText(path, path === STDIN ? "the items on standard input" : `--items ${path}`);
  return stripVTControlCharacters(text)
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter(Boolean);
}

/** The object in the JSON file that `flag` names. */
export async function readJsonObject(path: string, flag: string): Promise<Record<string, unknown>> {
  if (path === STDIN || path.trimStart().startsWith("{"))
    throw new UsageError(`${flag} takes the path of a file. Save the JSON in one, and name that.`);
  const text = await readText(path, `${flag} ${path}`);
  if (text.trim() === "") throw new UsageError(`${flag} ${path}: the file is empty.`);
  const { parseJson } = await import("../config/files/json.js");
  return (await parseJson(path, text)).fields;
}

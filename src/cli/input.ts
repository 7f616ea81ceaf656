import { createReadStream, fstatSync } from "node:fs";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import { statOf } from "../config/files/text-file.js";
import type { ItemSource } from "../index.js";
import { stderr } from "./terminal/output.js";

export const STDIN = "-";
const STDIN_PATHS = [STDIN, "/dev/stdin", "/dev/fd/0"];
const MAX_MEGABYTES = 16;
/** A program that starts brood often leaves it a pipe which nobody writes to or closes. */
const SILENT_PIPE_MS = 2500;
const SAVE_AS_TEXT = "Save it as plain text in UTF-8.";

let isStdinTaken = false;

async function readCapped(source: AsyncIterable<Buffer>, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > MAX_MEGABYTES * 2 ** 20) break;
      chunks.push(chunk);
    }
  } catch (error) {
    const reason = { ENOENT: "there is no such file", EISDIR: "it is a folder" }[codeOf(error) ?? ""];
    throw new UsageError(`Could not read ${name}: ${reason ?? messageOf(error)}.`);
  }
  if (size <= MAX_MEGABYTES * 2 ** 20) return Buffer.concat(chunks);
  throw new UsageError(
    `There is more than ${MAX_MEGABYTES} MB in ${name}. Keep long material in files that agents can read, and name those.`,
  );
}

async function readBytes(path: string, name: string): Promise<Buffer> {
  const isStdin = STDIN_PATHS.includes(path);
  isStdinTaken ||= isStdin;
  const bytes = await readCapped(isStdin ? process.stdin : createReadStream(path), name);
  if (!bytes.includes(0)) return bytes;
  throw new UsageError(`There are NUL bytes in ${name}, as in a binary or UTF-16 file. ${SAVE_AS_TEXT}`);
}

async function readText(path: string, name: string): Promise<string> {
  if (path === STDIN && process.stdin.isTTY) stderr.line(`Reading ${name}. End it with Ctrl-D.`);
  const bytes = await readBytes(path, name);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(`There are bytes that are not valid UTF-8 in ${name}. ${SAVE_AS_TEXT}`);
  }
}

/** Whether standard input gives anything soon, be it only its end. */
function startsSoon(): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (hasStarted: boolean): void => {
      clearTimeout(timer);
      process.stdin.off("readable", start).off("error", start);
      resolve(hasStarted);
    };
    const start = (): void => settle(true);
    // What arrived while this process was not running is still seen first.
    const timer = setTimeout(() => setImmediate(settle, false), SILENT_PIPE_MS);
    process.stdin.on("readable", start).on("error", start);
  });
}

/** What is piped or redirected in, unless something else was read from there. */
async function readPiped(): Promise<string> {
  const source = fstatSync(0);
  if (isStdinTaken || !(source.isFile() || source.isFIFO() || source.isSocket())) return "";
  if (!source.isFile() && !(await startsSoon())) {
    process.stdin.destroy();
    stderr.line(
      `Standard input gave nothing in ${SILENT_PIPE_MS / 1000} s, so the prompt goes without it. Save a slow command's output in a file, and give that with <. To skip this wait, add </dev/null.`,
    );
    return "";
  }
  const notice = setTimeout(
    () => stderr.line("Waiting for the end of standard input, which joins the prompt."),
    SILENT_PIPE_MS,
  );
  const bytes = await readBytes(STDIN, "standard input").finally(() => clearTimeout(notice));
  // A diff or a log may quote a file in another encoding, and is of use all the same.
  return new TextDecoder().decode(bytes).trimEnd();
}

/** The text as given, or standard input for `-`. */
export async function readMessage(argument: string): Promise<string> {
  return argument === STDIN ? (await readText(STDIN, "the prompt on standard input")).trimEnd() : argument;
}

/** The prompt, followed by whatever is piped in. */
export async function readPrompt(argument: string): Promise<string> {
  const prompt = await readMessage(argument);
  const piped = await readPiped();
  return piped ? `${prompt}\n\n${piped}` : prompt;
}

/** A file is left to the library, which goes by its ending. A pipe has none, and can be read only once. */
export async function readItems(path: string): Promise<Pick<ItemSource, "items" | "itemsFile">> {
  if (!STDIN_PATHS.includes(path) && statOf(path)?.isFile()) return { itemsFile: path };
  const name = path === STDIN ? "the items on standard input" : `--items ${path}`;
  const text = await readText(path, name);
  return { items: (await import("../config/data/item-list.js")).itemsInText(text, name) };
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

/** The value of `--args`: JSON, or `@FILE` for the JSON in a file. */
export async function readArgs(given: string | undefined): Promise<unknown> {
  if (given === undefined) return undefined;
  const text = given.startsWith("@") ? await readText(given.slice(1), `--args ${given}`) : given;
  try {
    return JSON.parse(text);
  } catch (error) {
    const advice = `For example: --args '{"files":"src/**"}'. Plain text goes after the workflow's name, with no flag.`;
    throw new UsageError(
      `--args${given.startsWith("@") ? ` ${given}` : ""} is not JSON: ${messageOf(error)}. ${advice}`,
    );
  }
}

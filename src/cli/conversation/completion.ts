import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import { expandHome } from "../../config/places.js";

/** A mention at the end of the line, with its folder and the start of its name. One in quotes may hold spaces. */
const OPEN_MENTION = /(?<=^|\s)@(?:"([^"\n]*\/)?([^"/\n]*)|([^\s"]*\/)?([^\s"/]*))$/;

export interface Completion {
  /** What the last word could still become. */
  candidates: string[];
  /** The line, with all that the candidates agree on. */
  line: string;
}

function sharedStart([first = "", ...others]: readonly string[]): string {
  let length = first.length;
  for (const other of others) while (!other.startsWith(first.slice(0, length))) length--;
  return first.slice(0, length);
}

function completePath(line: string, cwd: string): Completion {
  const match = OPEN_MENTION.exec(line);
  if (!match) return { candidates: [], line };
  const [folder, start] = [match[1] ?? match[3] ?? "", match[2] ?? match[4] ?? ""];
  const entries = attempt(() => readdirSync(resolve(cwd, expandHome(folder)), { withFileTypes: true })) ?? [];
  const candidates = entries
    .filter(({ name }) => name.startsWith(start) && (start !== "" || !name.startsWith(".")))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    .sort();
  if (candidates.length === 0) return { candidates, line };
  const path = folder + sharedStart(candidates);
  const quote = /\s/.test(path) ? '"' : "";
  const end = candidates.length === 1 && !path.endsWith("/") ? `${quote} ` : "";
  return { candidates, line: `${line.slice(0, match.index)}@${quote}${path}${end}` };
}

/** Completes a `/command` that is the whole line, or an `@path` at its end. */
export function complete(line: string, commands: readonly string[], cwd: string): Completion {
  const candidates = line.startsWith("/") ? commands.filter((name) => name.startsWith(line)) : [];
  if (candidates.length === 0) return completePath(line, cwd);
  return { candidates, line: sharedStart(candidates) + (candidates.length === 1 ? " " : "") };
}

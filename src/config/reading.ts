import { UsageError } from "../base/errors.js";
import { ownTurn } from "../base/own-turn.js";
import { type Markdown, parseMarkdown } from "./files/front-matter.js";
import { isDamaged, lineAt, notUtf8, readText } from "./files/text-file.js";
import type { ConfigDir, Project, SettingSource } from "./places.js";
import type { Review } from "./trust/review.js";

/** What the readers of all kinds of file share during one load. */
export interface Reading {
  project: Project;
  home: string;
  sources: readonly SettingSource[];
  /** Of the sources that are read, from the lowest rank to the highest. */
  dirs: ConfigDir[];
  /** Those of enabled plugins, once the settings have been read. */
  pluginDirs: ConfigDir[];
  review: Review;
  /** For what takes effect only when the user runs a command by name. A run that names none needs no trust in it. */
  whenRun: Review;
  warnings: string[];
  unsupported: string[];
  origins: Record<string, string>;
  /** The options whose value comes from a variable in `env`. */
  byVariable: Set<string>;
}

/** A broken file becomes a warning, and takes nothing else down. */
export async function orWarn<Result>(
  warnings: string[],
  consequence: string,
  read: () => Result | Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    warnings.push(`${error.message} ${consequence}`);
    return undefined;
  }
}

/** Prose is of use even with a damaged letter, so that is only a warning. */
export function readProse(path: string, warnings: string[]): string | undefined {
  const text = readText(path);
  if (text?.includes("\uFFFD") && isDamaged(path))
    warnings.push(notUtf8(`${path}:${lineAt(text, text.indexOf("\uFFFD"))}`));
  return text;
}

/** A link that leads out of the project, or out of a plugin that the project enabled, needs trust. */
export function mayRead(path: string, { source, plugin }: ConfigDir, { review }: Reading): boolean {
  return source !== "project" || review.admitsPath(path, plugin?.root);
}

/** Undefined if there is no such file, or if it is a project's link that is left out. */
export async function readMarkdown(path: string, dir: ConfigDir, reading: Reading): Promise<Markdown | undefined> {
  if (!mayRead(path, dir, reading)) return undefined;
  await ownTurn();
  const text = readProse(path, reading.warnings);
  return text === undefined ? undefined : parseMarkdown(path, text);
}

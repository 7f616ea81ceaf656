import { oneLine } from "../../base/text.js";

/** A word after expansion. */
export interface Argument {
  text: string;
  /** It came from a glob, whose matches the shell may sort in another order than we do. */
  globbed: boolean;
}

export interface Read {
  path: string;
  /**
   * `path`: that file, or that folder's names. `tree`: the files under it too. `tracked`: those that git tracks.
   * `listed`: those too, with their names passed on as text that is split into words.
   */
  reach: "path" | "tree" | "tracked" | "listed";
  /** Of the files under it, only those whose names match one of these wildcards. */
  only?: string[] | undefined;
  /** Names of folders under it that are not entered. */
  skipped?: string[] | undefined;
}

/** The files that one command uses. Paths are relative to the folder it runs in, or absolute. */
export interface Usage {
  reads?: Read[];
  writes?: string[];
  /** It moves or copies folders or links, so the paths of later commands may no longer lead where they do now. */
  reshapes?: boolean;
  /** Its output is nothing but the paths of these files. */
  lists?: Read[] | undefined;
}

export interface Setting {
  folder: string;
  /** Its input comes from a pipe. */
  piped: boolean;
  /** Its input is the paths of these files. */
  listed?: Read[] | undefined;
}

/** Tells what a program would do with these arguments, or throws `Doubt`. */
export type Describe = (args: readonly Argument[], setting: Setting) => Usage;

/** The patterns, if there are some and their only wildcard is `*`. */
export function simpleWildcards(patterns: string[] | undefined): string[] | undefined {
  return patterns?.length && patterns.every((pattern) => /^[^?[\\/]+$/.test(pattern)) ? patterns : undefined;
}

/** Thrown on meeting anything whose effect is not certain. The message is a clause that says what. */
export class Doubt extends Error {}

export function quote(text: string): string {
  return `\`${oneLine(text, 60)}\``;
}

export function reading(args: readonly { text: string }[], reach: Read["reach"] = "path"): Read[] {
  return args.map(({ text }) => ({ path: text, reach }));
}

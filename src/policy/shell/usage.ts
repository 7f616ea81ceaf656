import type { Probe } from "./probe.js";

/** A word after expansion. */
export interface Argument {
  text: string;
  /** It is one of the names from a glob or a list, which the shell may give in another order than we do. */
  globbed: boolean;
}

/** What is known of a command's output, or of a variable. */
export type Value =
  | { kind: "text"; text: string }
  /** Some of these paths, one a line. */
  | { kind: "names"; names: () => string[] }
  | { kind: "number" }
  | { kind: "unknown"; isFile?: boolean };

/** Stands for text that is not known, and in a path for the files of a folder that are not known by name. */
export const ANY = "…";

export interface Read {
  path: string;
  /** `path`: that file, or that folder's names. `tree`: the files under it too. */
  reach: "path" | "tree";
  /** Of the files under it, only those whose names match one of these wildcards. */
  only?: string[] | undefined;
  /** Names of folders under it that are not entered. */
  skipped?: string[] | undefined;
  /** Links under it are followed. */
  followsLinks?: boolean | undefined;
  /** The files under it that the program picks by rules of its own, by their paths within it. */
  picked?: (() => string[]) | undefined;
}

/** The files that one command uses. Paths are relative to the folder it runs in, or absolute. */
export interface Usage {
  reads?: Read[];
  /** A folder stands for all that it holds. */
  writes?: string[];
  /** It moves or copies links, so the paths of later commands may no longer lead where they do now. */
  reshapes?: boolean;
  /** It sets aside or drops all uncommitted work, which in the user's own folder is theirs too. */
  rewinds?: boolean;
  prints?: Value | undefined;
  /** The words that, put after its own, make it pass over these files. They are given by their full paths. */
  leaveOut?: ((paths: readonly string[]) => string[]) | undefined;
  views?: GitView[];
  /** It prints git's settings or reflog, as they are in this folder. */
  showsSettings?: string | undefined;
}

/** A command that prints from git's objects, which hold what files once held. */
export interface GitView {
  folder: string;
  root: string;
  /** From the subcommand on. */
  words: string[];
  /** The operands that may name a commit or another object. */
  objects: string[];
  /** The files that it names, by their full paths. */
  named: string[];
  /** It prints the changes of files that it does not name. */
  showsChanges: boolean;
}

export interface Setting {
  folder: string;
  /** What comes from a pipe or a redirection, if anything does. */
  input?: Value | undefined;
  /** What earlier parts of the line write, which the disk does not show yet. */
  written: readonly string[];
  probe: Probe;
  /** For a program that runs another. */
  describe: Describe;
  /** For a shell that is given a script, and the values of `$0`, `$1` and so on. */
  follow: (script: string, values: readonly string[]) => Usage;
}

/** Tells what a program would do with these arguments, or throws `Doubt`. */
export type Describe = (args: readonly Argument[], setting: Setting) => Usage;

/** The patterns, if there are some and their only wildcard is `*`. */
export function simpleWildcards(patterns: string[] | undefined): string[] | undefined {
  return patterns?.length && patterns.every((pattern) => /^[^?[\\/]+$/.test(pattern)) ? patterns : undefined;
}

export function textsOf(args: readonly { text: string }[]): string[] {
  return args.map(({ text }) => text);
}

export function reading(args: readonly { text: string }[], reach: Read["reach"] = "path"): Read[] {
  return args.map(({ text }) => ({ path: text, reach }));
}

/** The usage of several commands as one. */
export function together(usages: readonly Usage[]): Usage {
  return {
    reads: usages.flatMap(({ reads = [] }) => reads),
    writes: usages.flatMap(({ writes = [] }) => writes),
    views: usages.flatMap(({ views = [] }) => views),
    showsSettings: usages.find(({ showsSettings }) => showsSettings)?.showsSettings,
    reshapes: usages.some(({ reshapes }) => reshapes),
    rewinds: usages.some(({ rewinds }) => rewinds),
  };
}

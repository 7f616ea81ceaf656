import { oneLine } from "../../base/text.js";

/** A word after expansion. */
export interface Argument {
  text: string;
  /** It came from a glob, whose matches the shell may sort in another order than we do. */
  globbed: boolean;
}

export interface Read {
  path: string;
  /** `path`: that file, or that folder's names. `tree`: the files under it too. `unbounded`: too much to vouch for. */
  reach: "path" | "tree" | "unbounded";
}

/** The files that one command uses. Paths are relative to the folder it runs in, or absolute. */
export interface Usage {
  reads?: Read[];
  writes?: string[];
  /** It moves or copies folders or links, so the paths of later commands may no longer lead where they do now. */
  reshapes?: boolean;
}

export interface Setting {
  folder: string;
  /** Its input comes from a pipe. */
  piped: boolean;
}

/** Tells what a program would do with these arguments, or throws `Doubt`. */
export type Describe = (args: readonly Argument[], setting: Setting) => Usage;

/** Thrown on meeting anything whose effect is not certain. The message is a clause that says what. */
export class Doubt extends Error {}

export function quote(text: string): string {
  return `\`${oneLine(text, 60)}\``;
}

export function reading(args: readonly { text: string }[], reach: Read["reach"] = "path"): Read[] {
  return args.map(({ text }) => ({ path: text, reach }));
}

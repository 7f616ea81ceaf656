import type { BytePath } from "./byte-paths.js";
import type { UserHistory } from "./user-history.js";

/** A folder, and what a copy of it needs besides a tree. */
export interface SourceFolder {
  root: string;
  /** Its ignored files and folders. */
  ignored: readonly BytePath[];
  emptyFolders?: readonly BytePath[];
  /** The files that any builds among the ignored ones were made from. */
  tree?: string;
  /** Whether a file of secrets is copied all the same. */
  includes?: ((path: string) => boolean) | undefined;
  history?: UserHistory | undefined;
}

export const NO_SOURCE: SourceFolder = { root: "", ignored: [] };

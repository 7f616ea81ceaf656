import { treesOf } from "../../workspace/side-work.js";
import type { FolderOffer } from "./messages.js";

/** What a worker must fetch to make the folder, and so all that the run lets it fetch. */
export function offeredTrees({ start, tree, startGitFolder, gitFolder, nested = [] }: FolderOffer): string[] {
  return [start, tree, ...[startGitFolder ?? [], gitFolder ?? []].flat(), ...treesOf(nested)];
}

// Lists a folder for a job's items, where a file that is passed over is work that nobody does.
import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { getOrAdd } from "../../base/lists.js";
import { type RipgrepCall, ripgrep } from "./ripgrep.js";

/** A link may lead to a whole disk. After this many files behind links, the walk starts again without them. */
const MAX_BEHIND_LINKS = 5000;

/** For a folder within `top`, gives the outermost link on the way to it, or "". */
function linkFinder(top: string): (folder: string) => string {
  const known = new Map<string, string>([[".", ""]]);
  const isLink = (folder: string): boolean =>
    lstatSync(join(top, folder), { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  const find = (folder: string): string =>
    getOrAdd(known, folder, () => find(dirname(folder)) || (isLink(folder) ? folder : ""));
  return find;
}

/**
 * Gives every file and link to a file, whatever its name, until `onFile` returns false. A path may come twice. Ripgrep
 * follows all links or none, so some files of linked folders come too, each with that `link`.
 */
export async function walk(call: RipgrepCall, onFile: (path: string, link: string | null) => boolean): Promise<void> {
  const linkTo = linkFinder(call.folder);
  const links = new Set<string>();
  let behindLinks: number;
  do {
    behindLinks = 0;
    const avoided = [...links].map((link) => `--glob=!/${link.replace(/[\\*?[\]{} ]/g, "\\$&")}`);
    await ripgrep({ ...call, flags: [...call.flags, "--follow", ...avoided], anyName: true }, (line) => {
      const path = line.slice("./".length);
      const link = linkTo(dirname(path)) || null;
      if (!onFile(path, link)) return false;
      if (link === null) return true;
      links.add(link);
      return links.size === avoided.length || ++behindLinks <= MAX_BEHIND_LINKS;
    });
  } while (behindLinks > MAX_BEHIND_LINKS);
}

import { basename } from "node:path";
import { entryAt, isFolder, locate } from "../paths.js";
import { Doubt, quote } from "./doubt.js";
import { namesReached } from "./lists.js";
import { hasAny, parseArguments, withLongOptions } from "./options.js";
import { findInTree } from "./tree.js";
import { ANY, type Argument, type Describe, reading, textsOf, type Usage } from "./usage.js";

/** A glob could pass a name with a dash as an option, and `HEAD` makes git take a folder for a repository. */
export const MISLEADING_NAME = /(^|\/)(-|HEAD$)/i;

function operandsOf(args: readonly Argument[], options: string): Argument[] {
  const { operands, late } = parseArguments(args, options);
  if (late[0]) throw new Doubt(`the option ${quote(late[0].text)} comes after a path`);
  return operands;
}

function changesEach(options: string): Describe {
  return (args) => ({ writes: textsOf(operandsOf(args, options)) });
}

/** For `sed -i` and the like, which keep the old text under each suffix. */
export function editedInPlace(files: readonly Argument[], suffixes: readonly string[]): Usage {
  if (!suffixes.every((suffix) => /^[\w.~-]*$/.test(suffix))) throw new Doubt("its backup is not a plain suffix");
  const writes = textsOf(files).flatMap((path) => [...new Set(["", ...suffixes])].map((suffix) => path + suffix));
  return { reads: reading(files), writes };
}

/** Whether what is at the path holds anything that would mislead a later command, once it is elsewhere. */
function holdsSurprises(path: string): boolean {
  const inspect = (inner: string, isLink: boolean): true | undefined =>
    isLink || MISLEADING_NAME.test(basename(inner)) || /[\s'"\\*?[]|ignore$/.test(basename(inner)) || undefined;
  return entryAt(path)?.isSymbolicLink() || findInTree({ path, reach: "tree" }, inspect) !== undefined;
}

export function transfers(options: string, removesSources: boolean): Describe {
  return (args, { folder }) => {
    const sources = operandsOf(args, options);
    const destination = sources.pop();
    if (!destination || destination.globbed) throw new Doubt("its destination is not a plain path");

    const intoFolder = isFolder(locate(folder, destination.text));
    const writes = intoFolder ? [] : [destination.text];
    let reshapes = false;
    for (const { text } of sources) {
      // Listed even if the destination is no folder yet, since an earlier command may make it one.
      const landing = `${destination.text}/${basename(text)}`;
      writes.push(landing, ...(removesSources ? [text] : []));
      if (entryAt(locate(folder, text))?.isFile()) continue;
      reshapes ||= holdsSurprises(locate(folder, text));
      // With a trailing slash, BSD copies a folder's contents and not the folder.
      if (isFolder(locate(folder, landing)) || (intoFolder && !removesSources && text.endsWith("/"))) {
        throw new Doubt(`it would merge ${quote(text)} into an existing folder`);
      }
    }
    // A secret under a new name could be read unasked, so the sources count as read.
    return { reads: reading(sources, removesSources ? "path" : "tree"), writes, reshapes };
  };
}

const chmod: Describe = (args) => {
  const [mode, ...files] = args;
  if (!/^([ugoa]*[+-]x|[ugoa]*\+[rwx]+|0?[67][0-7]{2})$/.test(mode?.text ?? ""))
    throw new Doubt("its mode is not a plain one");
  return { writes: textsOf(operandsOf(files, "")) };
};

const gofmt: Describe = (args, { folder }) => {
  const parsed = parseArguments(withLongOptions(args), "--d --e --l --s --w --r=", "before operands");
  const reads = reading(parsed.operands, "tree").map((read) => ({ ...read, only: ["*.go"] }));
  return { reads, writes: hasAny(parsed, "--w") ? [ANY, ...namesReached(reads, folder)] : [] };
};

/** Programs that change only the paths they are given. */
export const WRITERS: Record<string, Describe> = {
  chmod,
  cp: transfers("-R -a -f -n -p -r -v --recursive", false),
  gofmt,
  // A folder that exists stays as it is, with all that it holds.
  mkdir: (args, { folder }) => ({
    writes: textsOf(operandsOf(args, "-p -v --parents")).map((path) =>
      isFolder(locate(folder, path)) ? `${path}/${ANY}` : path,
    ),
  }),
  mv: transfers("-f -n -v", true),
  rm: changesEach("-R -d -f -r -v --force --recursive"),
  rmdir: changesEach("-v --ignore-fail-on-non-empty"),
  tee: (args) => ({
    writes: textsOf(operandsOf(args, "-a --append")).filter((path) => !/^\/dev\/(null|stderr)$/.test(path)),
  }),
  touch: changesEach("-a -c -m"),
};

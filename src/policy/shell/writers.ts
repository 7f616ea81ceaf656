import { basename } from "node:path";
import { entryAt, isFolder, locate } from "../paths.js";
import { parseArguments } from "./options.js";
import { type Argument, type Describe, Doubt, quote, reading } from "./usage.js";

function operandsOf(args: readonly Argument[], options: string): Argument[] {
  const { operands, late } = parseArguments(args, options);
  if (late[0]) throw new Doubt(`the option ${quote(late[0].text)} comes after a path`);
  return operands;
}

function changesEach(options: string): Describe {
  return (args) => ({ writes: operandsOf(args, options).map(({ text }) => text) });
}

function transfers(options: string, removesSources: boolean): Describe {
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
      reshapes = true;
      // With a trailing slash, BSD copies a folder's contents and not the folder.
      if (entryAt(locate(folder, landing)) || (intoFolder && !removesSources && text.endsWith("/"))) {
        throw new Doubt(`it would merge ${quote(text)} into an existing folder`);
      }
    }
    // A secret under a new name could be read unasked, so the sources count as read.
    return { reads: reading(sources, removesSources ? "path" : "tree"), writes, reshapes };
  };
}

/** Programs that change only the paths they are given. */
export const WRITERS: Record<string, Describe> = {
  cp: transfers("-R -a -f -n -p -r -v --recursive", false),
  mkdir: changesEach("-p -v --parents"),
  mv: transfers("-f -n -v", true),
  rm: changesEach("-R -d -f -r -v --force --recursive"),
  touch: changesEach("-a -c -m"),
};

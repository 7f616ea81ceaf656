import { Doubt } from "./doubt.js";
import { parseArguments, valuesOf } from "./options.js";
import { type Describe, reading } from "./usage.js";
import { editedInPlace } from "./writers.js";

const SUBSTITUTION = /^\s*s([/|#!,~])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1[gimsx]*\s*(;|$)/s;
/** A variable other than a group, a subscript, or a block in a pattern, all of which can hold code. */
const CODE = /@|\$(?!([1-9&]\d*|\{[1-9]\})(?![\d[{]|->)|[)|](?![[{]|->)|$)|\((\?\??|\*)\{/;

function onlySubstitutes(program: string): boolean {
  if (program.includes("\\c")) return false;
  for (let rest = program; rest.trim(); ) {
    const [whole, delimiter, ...texts] = SUBSTITUTION.exec(rest) ?? [];
    // Perl takes the backslash off a delimiter before it reads the rest.
    const bare = texts
      .slice(0, 2)
      .map((text) => text.replace(/\\(.)/gs, (_, next) => (next === delimiter ? next : "_")));
    if (!whole || bare.some((text) => CODE.test(text))) return false;
    rest = rest.slice(whole.length);
  }
  return true;
}

/** Only as a stream editor: `perl -pi -e 's/a/b/g' FILE…`. */
export const perl: Describe = (args) => {
  const words = args.map((arg) => ({ ...arg, text: arg.text.replace(/^-0(777)?(?=[pi]|$)/, "-p") }));
  const parsed = parseArguments(words, "-p -w -e= -i?", "before operands");
  const programs = valuesOf(parsed, "-e");
  if (programs.length === 0 || !onlySubstitutes(programs.join("\n"))) {
    throw new Doubt("the `perl` program may do more than replace text");
  }
  // Perl takes such a name for a command or a redirection.
  if (parsed.operands.some(({ text }) => /[|<>]|^\s|\s$/.test(text))) throw new Doubt("a name is not a plain path");
  const suffixes = valuesOf(parsed, "-i");
  return suffixes.length > 0 ? editedInPlace(parsed.operands, suffixes) : { reads: reading(parsed.operands) };
};

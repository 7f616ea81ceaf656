import { Doubt } from "./doubt.js";
import { parseArguments } from "./options.js";
import { type Describe, reading } from "./usage.js";

/** These run programs, or reach the environment or other files. */
const ESCAPES = /system|getline|ENVIRON|ARG[CV]|SYMTAB|FUNCTAB|PROCINFO|extension|\\\n/;
const TOKEN = /^("(\\.|[^"\\\n])*"|#.*|[\w.$]+|\|\||&&|\+\+|--|[^"])/;
/** A slash inside brackets ends a pattern in some versions and not in others, so it matches nothing here. */
const PATTERN = /^\/(\\.|\[\^?\]?(\[:\w+:\]|\\[^/\]]|[^/\]\\\n])*\]|[^/[\\\n])*\//;

/** Whether the program has no pipe, no `@` and no `>` that sends what it prints to a file. */
function onlyPrints(program: string): boolean {
  if (ESCAPES.test(program)) return false;
  if (!/[|@]|print.*>/s.test(program.replaceAll("||", ""))) return true;
  let previous = "";
  let depth = 0;
  let printDepth: number | undefined;
  for (let rest = program; rest; ) {
    // After these, versions differ on whether a slash divides.
    if (rest.startsWith("/") && /^(\)|\+\+|--|length)$/.test(previous)) return false;
    const divides = /^[\w.$"\]]|^\/./.test(previous) && !/^(printf?|return|case|do|else|in|exit)$/.test(previous);
    const token = (rest.startsWith("/") && !divides ? PATTERN : TOKEN).exec(rest)?.[0];
    if (!token || token === "|" || token === "@" || (token === ">" && printDepth === depth)) return false;
    if (token === "(") depth++;
    if (token === ")") depth--;
    if (/^[\d.]*printf?$/.test(token)) printDepth = depth;
    if (token === ";" || token === "}") printDepth = undefined;
    if (!/^[ \t]$/.test(token)) previous = token;
    rest = rest.slice(token.length);
  }
  return true;
}

export const awk: Describe = (args) => {
  const [program, ...operands] = parseArguments(args, "-F= -v=", "before operands").operands;
  if (!program || program.globbed || !onlyPrints(program.text)) {
    throw new Doubt("the `awk` program may do more than print");
  }
  if (operands.some(({ text }) => /^(ARG[CV])=/.test(text))) throw new Doubt("it sets `awk`'s arguments");
  return { reads: reading(operands.filter(({ text }) => !/^[a-z_]\w*=/i.test(text))) };
};

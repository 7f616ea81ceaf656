import type { Assignment, Command, Word } from "unbash";
import { Doubt, quote } from "./doubt.js";
import { isKnown, looseWords, UNKNOWN } from "./loose-words.js";
import { literalWord } from "./words.js";

/** A simple command, seen through the wrappers and variables that do not change what it does. */
export interface Invocation {
  name: string;
  args: readonly (Word | Assignment)[];
  /** The `xargs` that gives it more arguments, with its options. */
  xargsWords: string[] | undefined;
  /** The assignments before it that could make it run something else. */
  variables: string[];
  /** It is an `export` of harmless variables. */
  exportsOnly: boolean;
  /** The command as written, without what was seen through. */
  text: string;
  /** Each way in which an allow rule may spell it. */
  spellings: string[];
}

const SAFE_ASSIGNMENT = String.raw`(CI|DEBUG|NODE_ENV|LANG|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|COLUMNS|RUST_(BACKTRACE|LOG|TEST_THREADS)|CARGO_TERM_COLOR|GOOS|GOARCH|CGO_ENABLED|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED))=[\w.,:*-]*`;
const SAFE_VARIABLE = new RegExp(`^${SAFE_ASSIGNMENT}$`);

/** Matches the plain words at the start of a command, each followed by a space. */
const WRAPPER = new RegExp(
  `^(${[
    String.raw`timeout( -[ks] ?\w+| --(signal|kill-after)=\w+| --foreground| --preserve-status)* [\d.]+[smhd]?`,
    String.raw`nice( -n ?-?\d+| -\d+)?`,
    String.raw`stdbuf( -[ioe] ?\w+)+`,
    "time( -p)?",
    `env( ${SAFE_ASSIGNMENT})+`,
    "xargs( -0| -r)*",
    "nohup|command|builtin|noglob",
  ].join("|")}) (?=[^-])`,
);

/** These change where later commands run, in ways that are not followed. */
const MOVES_SHELL = new Set(["pushd", "popd", "cd"]);

/** Nothing for a command that is only assignments and redirections. Throws `Doubt` if no rule could vouch for it. */
export function invocationOf(command: Command): Invocation | undefined {
  if (!command.name) return undefined;
  const assignments = command.prefix.filter((item) => item.type === "Assignment").map(({ text }) => text);
  const variables = assignments.filter((variable) => !SAFE_VARIABLE.test(variable));
  let words = [command.name, ...command.args];
  let xargsWords: string[] | undefined;
  const spellings = assignments.length > 0 ? [[...assignments, textOf(words)].join(" ")] : [];
  for (;;) {
    const bare = variables.length > 0 ? [] : spellingsOf(words);
    spellings.push(...bare.map((spelling) => (xargsWords ? `${spelling} ${UNKNOWN}` : spelling)));
    const wrapper = WRAPPER.exec(words.map(({ text }) => (/^[\w.=-]+$/.test(text) ? text : "?")).join(" "))?.[1];
    if (wrapper === undefined) break;
    if (wrapper.startsWith("xargs")) xargsWords = [...(xargsWords ?? []), ...wrapper.split(" ")];
    words = words.slice(wrapper.split(" ").length);
  }

  const [first, ...args] = words;
  const name = first?.text === "[" ? "[" : literalWord(first?.type === "Word" ? first : undefined);
  if (MOVES_SHELL.has(name) && (name !== "cd" || first !== command.name || variables.length > 0)) {
    throw new Doubt(`${quote(name)} changes folder in a way that is not followed`);
  }
  const exportsOnly = name === "export" && args.length > 0 && args.every(({ text }) => SAFE_VARIABLE.test(text));
  const text =
    variables.length > 0 ? [...assignments, textOf([command.name, ...command.args])].join(" ") : textOf(words);
  return { name, args, xargsWords, variables, exportsOnly, text, spellings };
}

/** Whether it is `cat`, `head` or `tail`, and cuts no line short. */
export function printsWholeLines({ name, args, xargsWords }: Invocation): boolean {
  return (
    /^(cat|head|tail)$/.test(name) && !xargsWords && args.every(({ text }) => /^(-n?\d*|[\w./+][\w./-]*)$/.test(text))
  );
}

function textOf(words: readonly { text: string }[]): string {
  return words.map(({ text }) => text).join(" ");
}

/** As written, and without quotes if that leaves the words apart. */
function spellingsOf(words: readonly (Word | Assignment)[]): string[] {
  const values = words.flatMap(looseWords);
  const isPlain = values.every((value) => isKnown(value) && /^\S+$/.test(value));
  return isPlain ? [textOf(words), values.join(" ")] : [textOf(words)];
}

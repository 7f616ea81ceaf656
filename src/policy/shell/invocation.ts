import type { Assignment, Command, Word } from "unbash";
import { isKnown, looseWords, UNKNOWN } from "./loose-words.js";
import { Doubt, quote } from "./usage.js";
import { literalWord } from "./words.js";

/** A simple command, seen through the wrappers and variables that do not change what it does. */
export interface Invocation {
  name: string;
  args: readonly (Word | Assignment)[];
  /** `xargs` gives it more arguments. */
  takesInput: boolean;
  /** It is given a variable that could make it run something else. */
  setsVariable: boolean;
  /** The command as written, without what was seen through. */
  text: string;
  /** Each way in which an allow rule may spell it. */
  spellings: string[];
}

const SAFE_VARIABLE =
  /^(CI|DEBUG|NODE_ENV|LANG|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|RUST_(BACKTRACE|LOG)|GOOS|GOARCH|CGO_ENABLED|PYTHON(UNBUFFERED|DONTWRITEBYTECODE))=[\w.,:*-]*$/;

/** Matches the plain words at the start of a command, each followed by a space. */
const WRAPPER = new RegExp(
  `^(${[
    String.raw`timeout( -[ks] ?\w+| --(signal|kill-after)=\w+| --foreground| --preserve-status)* [\d.]+[smhd]?`,
    String.raw`nice( -n ?-?\d+| -\d+)?`,
    String.raw`stdbuf( -[ioe] ?\w+)+`,
    "time( -p)?",
    "xargs( -0| -r)*",
    "nohup|command|builtin|noglob",
  ].join("|")}) (?=[^-])`,
);

/** These change where later commands run, in ways that are not followed. */
const MOVES_SHELL = new Set(["pushd", "popd", "cd"]);

/** Nothing for a command that is only redirections. Throws `Doubt` if no rule could vouch for it. */
export function invocationOf(command: Command): Invocation | undefined {
  const variables = command.prefix.filter((item) => item.type === "Assignment").map(({ text }) => text);
  if (!command.name) {
    if (variables.length > 0) throw new Doubt("it sets a variable");
    return undefined;
  }
  const setsVariable = !variables.every((variable) => SAFE_VARIABLE.test(variable));
  let words = [command.name, ...command.args];
  let takesInput = false;
  const spellings = variables.length > 0 ? [[...variables, textOf(words)].join(" ")] : [];
  while (!setsVariable) {
    spellings.push(...spellingsOf(words).map((spelling) => (takesInput ? `${spelling} ${UNKNOWN}` : spelling)));
    const wrapper = WRAPPER.exec(words.map(({ text }) => (/^[\w.=-]+$/.test(text) ? text : "?")).join(" "))?.[1];
    if (wrapper === undefined) break;
    takesInput ||= wrapper.startsWith("xargs");
    words = words.slice(wrapper.split(" ").length);
  }

  const [first, ...args] = words;
  const name = first?.text === "[" ? "[" : literalWord(first?.type === "Word" ? first : undefined);
  if (MOVES_SHELL.has(name) && (name !== "cd" || first !== command.name || setsVariable)) {
    throw new Doubt(`${quote(name)} changes folder in a way that is not followed`);
  }
  const text = [...(setsVariable ? variables : []), textOf(words)].join(" ");
  return { name, args, takesInput, setsVariable, text, spellings };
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

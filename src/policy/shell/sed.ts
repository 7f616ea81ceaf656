import { Doubt } from "./doubt.js";
import { hasAny, parseArguments, valuesOf } from "./options.js";
import { type Describe, reading, textsOf } from "./usage.js";
import { editedInPlace } from "./writers.js";

/** BSD's `-i` always takes a suffix. */
const OPTIONS = `-E -n -r -s -u -z -e= --expression= --in-place --null-data --quiet --regexp-extended --separate --silent
  ${process.platform === "darwin" ? "-i=" : "-i?"}`;

/** Reads a script from its start. Versions differ on whether a delimiter ends a pattern inside brackets. */
class Script {
  #rest: string;
  readonly #heedsBrackets: boolean;

  constructor(text: string, heedsBrackets: boolean) {
    this.#rest = text;
    this.#heedsBrackets = heedsBrackets;
  }

  /** `escapes` if it runs a program or opens a file before any fault of syntax. */
  get kind(): "edits" | "escapes" | "invalid" {
    for (this.#take(/^[\s;]*/); this.#rest; this.#take(/^[\s;]*/)) {
      if (!this.#address() || (this.#take(/^\s*,\s*/) && !this.#address())) return "invalid";
      this.#take(/^[\s!]*/);
      const command = this.#take(/^./s);
      if (/[erRwW]/.test(command)) return "escapes";
      if (command === "s" || command === "y") {
        const delimiter = this.#take(/^[^\n\\[\]]/);
        if (!delimiter || !this.#upTo(delimiter, command === "s") || !this.#upTo(delimiter, false)) return "invalid";
        if (this.#take(/^[\dgiImMp \t]*[ew]/)) return "escapes";
        this.#take(/^[\dgiImMp \t]*/);
      } else if (/[aic]/.test(command)) this.#take(/^([^\\\n]|\\.?)*/s);
      else if (command === "#") this.#take(/^.*/);
      else if (/[:btT]/.test(command)) this.#take(/^[ \t]*\w*/);
      else if (/[lqQ]/.test(command)) this.#take(/^[ \t]*\d*/);
      else if (!/[{}=dDFgGhHnNpPxz]/.test(command)) return "invalid";
    }
    return "edits";
  }

  #take(pattern: RegExp): string {
    const taken = pattern.exec(this.#rest)?.[0] ?? "";
    this.#rest = this.#rest.slice(taken.length);
    return taken;
  }

  #address(): boolean {
    const opening = this.#take(/^(\/|\\[^\n\\[\]])/);
    if (opening && !this.#upTo(opening.slice(-1), true)) return false;
    this.#take(opening ? /^[IM]*/ : /^(\$|[+~]?\d+(~\d+)?)/);
    return true;
  }

  #upTo(delimiter: string, isPattern: boolean): boolean {
    while (this.#rest && !this.#rest.startsWith(delimiter)) {
      const isBracket = isPattern && this.#heedsBrackets && this.#rest.startsWith("[");
      if (!this.#take(isBracket ? /^\[\^?\]?(\[:\w+:\]|\[(?![:.=])|[^[\]\n])*\]/ : /^(\\.|[^\\\n])/s)) return false;
    }
    return this.#take(/^./s) === delimiter;
  }
}

export const sed: Describe = (args) => {
  const parsed = parseArguments(args, OPTIONS);
  const given = valuesOf(parsed, "-e", "--expression");
  const [first, ...others] = parsed.operands;
  const scripts = given.length > 0 ? given : textsOf(first && !first.globbed ? [first] : []);
  // Each is read alone too, since the text of `a` may or may not run on into the next.
  const onlyEdits = [...scripts, scripts.join("\n")].every((script, index) => {
    const [kind, other] = [new Script(script, true).kind, new Script(script, false).kind];
    return other !== "escapes" && (index < scripts.length ? kind !== "escapes" : kind === "edits");
  });
  if (scripts.length === 0 || !onlyEdits || (parsed.values.has("-e") && parsed.values.has("--expression"))) {
    throw new Doubt("the `sed` script may do more than edit its input");
  }
  const files = given.length > 0 ? parsed.operands : others;
  if (hasAny(parsed, "-i", "--in-place")) return editedInPlace(files, valuesOf(parsed, "-i", "--in-place"));
  return { reads: reading([...files, ...parsed.late]) };
};

import { fillItem } from "../../base/fill-item.js";
import { escapePattern } from "../../base/text.js";
import { nearMiss } from "../../config/files/near-miss.js";
import type { Value } from "../../config/data/value.js";

/** `{name}`, or `{{name}}` as other tools write it. `\p{Letter}` belongs to a pattern. */
const PLACEHOLDER = /\{\{ *([\p{L}_][\p{L}\p{N}_ .-]{0,99}?) *\}\}|(?<!\\[pPu])\{([\p{L}_][\p{L}\p{N}_ .-]{0,99})\}/gu;

/** The names in braces in `text`, in lower case. */
export function namesIn(text: string): Set<string> {
  return new Set(
    Array.from(text.matchAll(PLACEHOLDER), ([, double, single]) => (double ?? single ?? "").toLowerCase()),
  );
}

export function inAnyCase<Item>(columns: ReadonlyMap<string, Item>, name: string): Item | undefined {
  return columns.get(name) ?? [...columns].find(([column]) => column.toLowerCase() === name.toLowerCase())?.[1];
}

/** Puts a case's columns in place of their names. What a column holds is never itself filled. */
export class Columns {
  /** `absent` has the columns that other cases have, which must not reach the agent as bare braces. */
  constructor(
    readonly values: ReadonlyMap<string, string>,
    readonly absent: ReadonlySet<string> = new Set(),
    readonly origin = "",
  ) {}

  text(at: Value, name: string): string {
    return this.#fill(at, at.text(name), (value) => value);
  }

  /** A column is matched literally, unless it is the whole pattern. */
  pattern(at: Value): string {
    const template = at.filledText("regex");
    return this.#fill(at, template, (value, braces) => (braces === template ? value : escapePattern(value)));
  }

  /** Each column becomes one word, whatever quotes are open where it stands. */
  command(at: Value, name: string): string {
    const template = at.filledText(name);
    return this.#fill(at, template, (value, braces, offset) => {
      const before = template.slice(0, offset).replaceAll("{item}", "{____}");
      const word = fillItem(`${before}{item}`, value).slice(before.length);
      return word === "{item}" ? braces : word;
    });
  }

  #fill(at: Value, template: string, write: (value: string, braces: string, offset: number) => string): string {
    return template.replace(PLACEHOLDER, (braces, double: string | undefined, single: string, offset: number) => {
      const name = double ?? single;
      const value = inAnyCase(this.values, name);
      if (value !== undefined) return write(value, braces, offset);
      // `${name}` is a variable of some script.
      if (template[offset - 1] === "$") return braces;
      if (this.absent.has(name.toLowerCase()))
        at.fail(`${braces} has no value for the case ${this.values.get("id")}, at ${this.origin}.`);
      const meant = nearMiss(name, [...this.values.keys()]);
      return meant ? at.fail(`${braces} names no column. Did you mean {${meant}}?`) : braces;
    });
  }
}

import { UsageError } from "../../base/errors.js";
import { switchOf } from "../files/front-matter.js";
import { nearMiss } from "../files/near-miss.js";

export interface Place {
  /** `file:line`, or a path of keys for a suite given in code. */
  origin: string;
  /** Where the paths written there start from. */
  folder: string;
}

export type Fields = Map<string, Value>;
type Scalar = string | number | boolean | null;
type Content = Scalar | Value[] | Fields | ((...args: never[]) => unknown);

/** A value from any format, which remembers where and how it was written, so that `007` is not lost to 7. */
export class Value {
  constructor(
    readonly content: Content,
    readonly place: Place,
    readonly written?: string,
  ) {}

  static of(data: unknown, place: Place): Value {
    const inner = (item: unknown, key: string): Value => Value.of(item, { ...place, origin: place.origin + key });
    if (typeof data !== "object" || data === null) return new Value((data ?? null) as Content, place);
    if (Array.isArray(data)) {
      const items = Array.from(data, (item, index) => inner(item, `[${index}]`));
      return new Value(items, place);
    }
    return new Value(new Map(Object.entries(data).map(([key, item]) => [key, inner(item, `.${key}`)])), place);
  }

  get isList(): boolean {
    return Array.isArray(this.content);
  }

  get isMapping(): boolean {
    return this.content instanceof Map;
  }

  get isBlank(): boolean {
    return this.content === null || (typeof this.content === "string" && this.content.trim() === "");
  }

  fail(problem: string): never {
    throw new UsageError(`${this.place.origin}: ${problem}`);
  }

  /** Another value, for which this place is named. */
  with(content: Content): Value {
    return new Value(content, this.place);
  }

  text(name: string): string {
    const { content } = this;
    if (content === null) return this.written ?? "";
    if (typeof content !== "object" && typeof content !== "function") return this.written ?? String(content);
    return this.fail(`${name} must be text. In YAML, quote text that starts with { or [, or holds ": ".`);
  }

  filledText(name: string): string {
    return this.isBlank ? this.fail(`${name} must not be empty.`) : this.text(name);
  }

  /** As a column holds it: a list or a mapping becomes JSON. */
  cell(): string {
    if (this.content === null) return "";
    return this.isList || this.isMapping ? JSON.stringify(this.data()) : this.text("a column");
  }

  whole(name: string, least: number, most: number): number {
    const number = this.isBlank ? Number.NaN : Number(this.cell());
    if (Number.isInteger(number) && number >= least && number <= most) return number;
    return this.fail(`${name} must be a whole number from ${least} to ${most}.`);
  }

  isOn(name: string): boolean {
    const state = switchOf(this.content);
    return typeof state === "boolean" ? state : this.fail(`${name} must be true or false.`);
  }

  /** A list's items. Anything else stands for a list of one. */
  items(): Value[] {
    if (Array.isArray(this.content)) return this.content;
    return this.content === null ? [] : [this];
  }

  get(key: string): Value | undefined {
    return this.content instanceof Map ? this.content.get(key) : undefined;
  }

  /** A mapping's fields. With `known`, any other key is an error. */
  fields(name: string, known?: readonly string[]): Fields {
    if (this.content === null) return new Map();
    if (!(this.content instanceof Map)) return this.fail(`${name} must be a mapping of keys to values.`);
    for (const [key, value] of known ? this.content : []) {
      if (!known?.includes(key)) value.fail(unknownKey(key, name, known ?? []));
    }
    return this.content;
  }

  /** Plain data, with each scalar as `scalar` gives it. */
  data(scalar = (value: Value): unknown => value.content): unknown {
    const { content } = this;
    if (Array.isArray(content)) return content.map((item) => item.data(scalar));
    if (content instanceof Map) return Object.fromEntries([...content].map(([key, item]) => [key, item.data(scalar)]));
    return typeof content === "function" ? content : scalar(this);
  }
}

export function unknownKey(key: string, name: string, known: readonly string[]): string {
  const meant = nearMiss(key, known) ?? known.find((other) => other === key.toLowerCase());
  const keys = known.length > 20 ? "docs/suite-files.md lists the keys." : `Its keys are ${known.join(", ")}.`;
  return `unknown key "${key}" in ${name}. ${meant ? `Did you mean ${meant}?` : keys}`;
}

/** A repeated key would silently drop a check or a case. */
export function addField(fields: Fields, key: string, value: Value): void {
  if (fields.has(key)) value.fail(`"${key}" is given twice.`);
  fields.set(key, value);
}

/** The fields that hold something. */
export function given(fields: Fields): Fields {
  return new Map([...fields].filter(([, value]) => !value.isBlank));
}

import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { statOf } from "../../config/files/text-file.js";
import { inAnyCase } from "./columns.js";
import { messagesText } from "./inspect.js";
import { existingPath, type Reading } from "./reading.js";
import type { Value } from "../../config/data/value.js";

export type Vars = ReadonlyMap<string, Value>;

const FILE = "file://";
const CODE_FILE = /\.([cm]?[jt]s|py|rb|sh)(:[\w.]+)?$/;
const DATA_FILE = /\.(json|ya?ml)$/i;
const TAG = /\{\{-?(.*?)-?\}\}|\{%.*?%\}/gs;

function valueAt(path: string, vars: Vars): Value | undefined {
  const [name = "", ...keys] = path.split(".");
  return vars.get(path) ?? keys.reduce((holder, key) => holder?.get(key), inAnyCase(vars, name));
}

/** Fills `{{name}}` and `{{name.key}}`, which is all of Nunjucks that is supported. */
export function render(template: Value, vars: Vars): string {
  return template.text("the value").replace(TAG, (tag, inner: string | undefined) => {
    const path = inner?.trim() ?? "";
    if (!/^[\p{L}\p{N}_.-]+$/u.test(path)) template.fail(`${tag} is not supported. Only {{name}} is.`);
    return (
      valueAt(path, vars)?.cell() ??
      template.fail(`${tag} has no value in a test whose vars are: ${[...vars.keys()].join(", ")}.`)
    );
  });
}

/** A var may name others. Braces that name none, or the var itself, stay, since it may hold code. */
export function withNestedFilled(vars: Vars): Vars {
  const filled = new Map<Value, string>();
  const fill = (value: Value): string => {
    const known = filled.get(value);
    if (known !== undefined || typeof value.content !== "string") return known ?? value.cell();
    // Ends a circle of names.
    filled.set(value, value.content);
    const text = value.content.replace(TAG, (tag, inner: string | undefined) => {
      const named = valueAt(inner?.trim() ?? "", vars);
      return named && named !== value ? fill(named) : tag;
    });
    filled.set(value, text);
    return text;
  };
  return new Map(
    [...vars].map(([name, value]) => [name, typeof value.content === "string" ? value.with(fill(value)) : value]),
  );
}

function isReference(value: Value): boolean {
  return typeof value.content === "string" && value.content.startsWith(FILE);
}

/** The files that a path or glob stands for. */
export function pathsAt(at: Value): string[] {
  const written = at.text("a path").replace(FILE, "");
  if (CODE_FILE.test(written)) at.fail(`${written} is code, which is not run. Use a module check in a suite file.`);
  if (/^\w+:\/\//.test(written)) at.fail(`${written} is not fetched. Save it as a file.`);
  if (!written.includes("*")) return [existingPath(at, written, "file")];
  const { base, glob } = picomatch.scan(written);
  const folder = resolve(at.place.folder, base);
  const names = statOf(folder)?.isDirectory()
    ? readdirSync(folder, { encoding: "utf8", recursive: /\/|\*\*/.test(glob) })
    : [];
  const isMatch = picomatch(glob);
  const paths = names.filter((name) => isMatch(name)).map((name) => join(folder, name));
  return paths.length > 0 ? paths.sort() : at.fail(`no file matches ${written}.`);
}

/** The value itself, or what its `file://` holds, and the same for each item of a list. */
export function loaded(value: Value, reading: Reading): Value {
  if (value.isList) {
    const items = value.items().map((item) => ({ item, read: loaded(item, reading) }));
    return value.with(items.flatMap(({ item, read }) => (isReference(item) ? read.items() : [read])));
  }
  if (!isReference(value)) return value;
  const all = pathsAt(value).map((path) =>
    DATA_FILE.test(path) ? reading.file(path) : value.with(reading.text(path).trim()),
  );
  return all.length === 1 && all[0] ? all[0] : value.with(all);
}

/** The templates that `prompts` gives: in place, in text files with `---` between them, or as lists of messages. */
export function promptsOf(prompts: Value, reading: Reading): Value[] {
  return prompts.items().flatMap((item) => {
    const prompt = item.isMapping
      ? (item.get("raw") ?? item.get("id") ?? item.fail("a prompt needs raw or id."))
      : item;
    const text = prompt.filledText("a prompt");
    if (text.startsWith("exec:")) prompt.fail("a prompt that is a program is not supported.");
    if (!isReference(prompt) && !/^[^\s{]+\.(txt|md|j2|json|ya?ml|[cm]?[jt]s|py)(:\w+)?$/.test(text)) return [prompt];
    return pathsAt(prompt).flatMap((path) => {
      if (DATA_FILE.test(path)) return [prompt.with(messagesText(reading.file(path)))];
      const parts = path.endsWith(".txt") ? reading.text(path).split(/^---[ \t]*$/m) : [reading.text(path)];
      return parts.map((part) => prompt.with(part.trim())).filter((part) => !part.isBlank);
    });
  });
}

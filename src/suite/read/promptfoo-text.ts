import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { statOf } from "../../config/files/text-file.js";
import { inAnyCase } from "./columns.js";
import { messagesText } from "./inspect.js";
import { existingPath, type Reading } from "./reading.js";
import type { Value } from "./value.js";

export type Vars = ReadonlyMap<string, Value>;

const FILE = "file://";
const CODE_FILE = /\.([cm]?[jt]s|py|rb|sh)(:[\w.]+)?$/;
const DATA_FILE = /\.(json|ya?ml)$/i;
const TAG = /\{\{-?(.*?)-?\}\}|\{%.*?%\}/gs;

/** Fills `{{name}}` and `{{name.key}}`, which is all of Nunjucks that is supported. */
export function render(template: Value, vars: Vars): string {
  return template.text("the value").replace(TAG, (tag, inner: string | undefined) => {
    const path = inner?.trim() ?? "";
    if (!/^[\p{L}\p{N}_.-]+$/u.test(path)) template.fail(`${tag} is not supported. Only {{name}} is.`);
    const [name = "", ...keys] = path.split(".");
    const top = inAnyCase(vars, name);
    const value = vars.get(path) ?? keys.reduce((holder, key) => holder?.get(key), top);
    return (
      value?.cell() ?? template.fail(`${tag} has no value in a test whose vars are: ${[...vars.keys()].join(", ")}.`)
    );
  });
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

/** The value itself, or what its `file://` holds. */
export function loaded(value: Value, reading: Reading): Value {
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

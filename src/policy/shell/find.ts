import { basename, resolve } from "node:path";
import { entryAt, isInside, locate } from "../paths.js";
import { matchesWildcard } from "../wildcard.js";
import { Doubt } from "./doubt.js";
import { argumentsFrom, listOf, runForEach, tooMany } from "./lists.js";
import { unknownOption } from "./options.js";
import { entriesOf, MAX_ENTRIES } from "./tree.js";
import { ANY, type Argument, type Describe, reading, type Setting, textsOf, together, type Usage } from "./usage.js";

const OPAQUE_FLAGS = new Set("-empty -executable -readable -writable".split(" "));
const OPAQUE_TESTS = new Set(
  "-amin -atime -cmin -ctime -iregex -links -mmin -mtime -newer -newermt -perm -regex -size -user".split(" "),
);

interface Entry {
  path: string;
  /** The letter of `-type`, if it is known. */
  type: string | undefined;
  isPruned: boolean;
}

/** Whether an entry passes, or undefined if that is not known. `isSure` says that the test is certain to be reached. */
type Test = (entry: Entry, isSure: boolean) => boolean | undefined;

interface Action {
  name: string;
  command: Argument[];
  /** The paths that it may be applied to. */
  names: string[];
}

/** An expression of `find`, evaluated as far as names and types tell. */
class Expression {
  readonly actions: Action[] = [];
  readonly #words: Argument[];
  readonly #test: Test;
  #minDepth = 0;
  #maxDepth = Number.POSITIVE_INFINITY;
  #prunes = true;
  #hasWalked = false;

  constructor(words: readonly Argument[]) {
    this.#words = [...words];
    const test = words.length > 0 ? this.#either() : (): boolean => true;
    if (this.#words[0]) throw unknownOption(this.#words[0].text);
    this.#test = this.actions.length > 0 ? test : joined(test, this.#action("-print"), false);
  }

  /** Fills in the names of each action. */
  walk(roots: readonly string[], folder: string): void {
    if (this.#hasWalked) return;
    const pending = roots.map((path) => ({ path, type: typeOf(entryAt(locate(folder, path))), depth: 0 }));
    for (const { path, type, depth } of pending) {
      if (pending.length > MAX_ENTRIES) throw tooMany();
      const entry = { path, type, isPruned: false };
      if (depth >= this.#minDepth) this.#test(entry, true);
      if (type !== "d" || depth >= this.#maxDepth || (entry.isPruned && this.#prunes)) continue;
      for (const inner of entriesOf(locate(folder, path))) {
        pending.push({ path: `${path.replace(/\/$/, "")}/${inner.name}`, type: typeOf(inner), depth: depth + 1 });
      }
    }
    this.#hasWalked = true;
  }

  #takes(...texts: string[]): boolean {
    return texts.includes(this.#words[0]?.text ?? "") && this.#words.shift() !== undefined;
  }

  #either(): Test {
    let test = this.#both();
    while (this.#takes("-o", "-or")) test = joined(test, this.#both(), true);
    return test;
  }

  #both(): Test {
    let test = this.#single();
    while (this.#takes("-a", "-and") || !/^(-or?|\))$/.test(this.#words[0]?.text ?? ")")) {
      test = joined(test, this.#single(), false);
    }
    return test;
  }

  #single(): Test {
    if (this.#takes("!", "-not")) {
      const test = this.#single();
      return (entry, isSure) => {
        const passes = test(entry, isSure);
        return passes === undefined ? undefined : !passes;
      };
    }
    if (!this.#takes("(")) return this.#primary(this.#words.shift()?.text ?? "");
    const test = this.#either();
    if (!this.#takes(")")) throw new Doubt("its brackets do not pair up");
    return test;
  }

  #primary(name: string): Test {
    if (/^-(print0?|ls|delete|exec)$/.test(name)) return this.#action(name);
    if (name === "-depth") this.#prunes = false;
    if (/^-(depth|quit|xdev|true)$/.test(name)) return () => true;
    if (name === "-prune") {
      return (entry, isSure) => {
        entry.isPruned ||= isSure;
        return true;
      };
    }
    if (OPAQUE_FLAGS.has(name)) return () => undefined;
    const { text: value = "", globbed } = this.#words.shift() ?? {};
    if (name === "-printf") return this.#action(name);
    if (name === "-maxdepth") this.#maxDepth = Number(value);
    if (name === "-mindepth") this.#minDepth = Number(value) || 0;
    if (/^-m(ax|in)depth$/.test(name)) return () => true;
    if (name === "-type") return ({ type }) => (type === undefined ? undefined : value.includes(type));
    if (OPAQUE_TESTS.has(name)) return () => undefined;
    if (!/^-i?(name|path|wholename)$/.test(name)) throw unknownOption(name);
    if (globbed || /[?[\\]/.test(value)) return () => undefined;
    const cased = (text: string): string => (name.startsWith("-i") ? text.toLowerCase() : text);
    return ({ path }) => matchesWildcard(cased(/^-i?name$/.test(name) ? basename(path) : path), cased(value));
  }

  #action(name: string): Test {
    const action: Action = { name, command: [], names: [] };
    if (name === "-delete") this.#prunes = false;
    if (name === "-exec") {
      const end = this.#words.findIndex(
        ({ text }, at) => text === ";" || (text === "+" && this.#words[at - 1]?.text === "{}"),
      );
      if (end < 1) throw new Doubt("its `-exec` has no end");
      action.command = this.#words.splice(0, end + 1);
    }
    this.actions.push(action);
    return ({ path }) => {
      action.names.push(path);
      return name === "-exec" || name === "-delete" ? undefined : true;
    };
  }
}

/** `deciding` is the result of the first test that makes the second needless. */
function joined(first: Test, second: Test, deciding: boolean): Test {
  return (entry, isSure) => {
    const before = first(entry, isSure);
    if (before === deciding) return deciding;
    const after = second(entry, isSure && before !== undefined);
    return after === deciding || before !== undefined ? after : undefined;
  };
}

function typeOf(
  entry: { isDirectory(): boolean; isFile(): boolean; isSymbolicLink(): boolean } | undefined,
): string | undefined {
  return entry?.isDirectory() ? "d" : entry?.isFile() ? "f" : entry?.isSymbolicLink() ? "l" : undefined;
}

function usageOfAction({ name, command, names: present }: Action, roots: readonly string[], setting: Setting): Usage {
  const fresh = roots.flatMap((root) => {
    const start = resolve(setting.folder, root);
    return setting.written
      .filter((path) => isInside(start, path) && !entryAt(path))
      .map((path) => root + path.slice(start.length));
  });
  const names = [...present, ...fresh];
  if (name === "-delete") return { writes: names.length > 0 ? names : [ANY] };
  const words = command.slice(0, -1);
  const found = argumentsFrom(names, "whole");
  if (command.at(-1)?.text === ";") return runForEach(words, "{}", found, setting);
  return setting.describe([...words.slice(0, -1), ...found], { ...setting, input: undefined });
}

export const find: Describe = (args, setting) => {
  const start = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const paths = start < 0 ? args : args.slice(0, start);
  const roots = paths.length > 0 ? textsOf(paths) : ["."];
  const expression = new Expression(args.slice(paths.length));
  const { actions } = expression;
  const acting = actions.filter(({ name }) => name === "-exec" || name === "-delete");
  if (acting.length > 0) expression.walk(roots, setting.folder);
  const usage = together([{ reads: reading(paths) }, ...acting.map((action) => usageOfAction(action, roots, setting))]);
  if (!actions.every(({ name }) => /^-print0?$/.test(name))) return usage;
  const names = (): string[] => {
    expression.walk(roots, setting.folder);
    return actions.flatMap((action) => action.names);
  };
  return { ...usage, prints: listOf(names, setting) };
};

import { basename, dirname, extname, join } from "node:path";
import { shellEffects } from "../../policy/shell/effects.js";
import { isKnown, UNKNOWN } from "../../policy/shell/loose-words.js";
import { isTestFile } from "../test-files.js";
import { Makefile } from "./makefile.js";
import { SCRIPT_RUNNERS, scriptRequestOf, scriptsAskedFor } from "./package-scripts.js";

const SHELL = /^(sh|bash|dash|zsh|source|\.)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php)$/;
const SYNTAX_ONLY = /^(-n|-c|--check)$/;
/** A program that the check starts may be the very code that the job is to change. These are the check's own. */
const CHECKS_OWN = /(^|\/)(scripts?|tools|\.?ci|hack)\/|(^|\/)(check|verify|validate|lint|run[-_]?tests?)[^/]*$/i;
const FOLDER_OPTION = /^(-C|--prefix|--dir|--cwd|--directory)$/;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];
/** Files that say what a program runs, and are compared whole. */
const TASK_FILES: Record<string, string[]> = {
  npm: [".npmrc"],
  pnpm: [".npmrc", ".pnpmfile.cjs"],
  yarn: [".yarnrc", ".yarnrc.yml"],
  turbo: ["turbo.json"],
  cargo: [".cargo/config.toml", ".cargo/config"],
  just: ["justfile", "Justfile", ".justfile"],
  task: ["Taskfile.yml", "Taskfile.yaml"],
  tox: ["tox.ini", "tox.toml"],
  nox: ["noxfile.py"],
  rake: ["Rakefile"],
};

/** One state of a repository. Paths are relative to its root. */
export interface Files {
  read(path: string): Promise<string | undefined>;
  /** The files in which it differs from the state that it is compared with. */
  changed: ReadonlySet<string>;
}

export interface Script {
  path: string;
  /** Such as `scripts.test in package.json`. */
  label: string;
  text: string;
  /** Its name in a package.json. */
  name?: string;
  /** A new package may bring this script, since it takes nothing away from the check. */
  mayBeNew?: boolean;
}

function optionValues(words: readonly string[], option: RegExp): string[] {
  const split = words.flatMap((word) => (word.startsWith("--") ? word.split("=", 2) : [word]));
  return split.filter((_word, index) => option.test(split[index - 1] ?? ""));
}

/** Follows a command to the scripts and make targets that it runs, and those that they run. It errs towards too many. */
export class Resolver {
  readonly scripts = new Map<string, Script>();
  /** Every file whose content, or absence, had a say. */
  readonly consulted = new Set<string>();
  readonly #files: Files;
  readonly #followed = new Set<string>();

  constructor(files: Files) {
    this.#files = files;
  }

  async follow(line: string, folder: string): Promise<void> {
    if (this.#followed.has(`${folder}\0${line}`)) return;
    this.#followed.add(`${folder}\0${line}`);
    const folders = new Set([folder]);
    let current = folder;
    for (const words of (await shellEffects(line, "/nonexistent")).scan.commands) {
      const [program, target = UNKNOWN] = words;
      // A `cd` may end with its subshell, so later commands are looked for in every folder so far.
      if ((program === "cd" || program === "pushd") && isKnown(target)) {
        current = join(current, target);
        folders.add(current).add(join(folder, target));
      } else for (const each of folders) await this.#followCommand(words, each);
    }
  }

  async #followCommand(words: readonly string[], folder: string): Promise<void> {
    if (words[0]?.includes("/")) await this.#followFile(words[0], folder, false);
    // Wrappers such as `cross-env`, `nyc` and `uv run` are too many to list, so a program may stand at any word.
    for (const [index, word] of words.entries()) {
      const [program, args] = [basename(word), words.slice(index + 1)];
      const folders = [folder, ...optionValues(args, FOLDER_OPTION).map((given) => join(folder, given))];
      for (const each of folders) {
        for (const name of Object.hasOwn(TASK_FILES, program) ? (TASK_FILES[program] ?? []) : [])
          for (const path of [join(each, name), name]) await this.#addWhole(path);
        if (SCRIPT_RUNNERS.has(program)) await this.#followPackages([program, ...args], each);
      }
      if (/^g?make$/.test(program)) await this.#followMake(args, folders.at(-1) as string);
      if (program === "concurrently")
        for (const arg of args) await this.follow(arg.replace(/^(npm|pnpm|yarn):/, "$1 run "), folder);
      const isShell = SHELL.test(program) && (index === 0 || program !== ".");
      if ((isShell || INTERPRETER.test(program)) && !SYNTAX_ONLY.test(args[0] ?? "")) {
        const files = args.filter((arg) => !arg.startsWith("-"));
        for (const file of isShell ? files.slice(0, 1) : files) await this.#followFile(file, folder, isShell);
      }
    }
  }

  async #followFile(given: string, folder: string, byShell: boolean): Promise<void> {
    // Scripts find each other by such as `$(dirname "$0")/lib.sh`.
    const ending = given.slice(given.lastIndexOf(UNKNOWN) + 1);
    const paths = isKnown(given)
      ? [join(folder, given)]
      : [...this.#files.changed].filter((path) => ending.startsWith("/") && `/${path}`.endsWith(ending));
    for (const path of paths) {
      const isShell = byShell || /^(\.(ba|z)?sh)?$/.test(extname(path));
      if (isShell) {
        const text = await this.#read(path);
        if (text === undefined) continue;
        const isForShell = byShell || !text.startsWith("#!") || /^#!.*sh\b/.test(text);
        if (isForShell || CHECKS_OWN.test(path)) this.#add({ path, label: path, text });
        if (isForShell && !text.includes("\0")) await this.follow(text, folder);
      } else if (CHECKS_OWN.test(path) && (!isTestFile(path) || /^scripts?\//.test(path))) await this.#addWhole(path);
    }
  }

  async #followPackages(words: readonly string[], folder: string): Promise<void> {
    const request = scriptRequestOf(words);
    let nearest = join(folder, "package.json");
    while ((await this.#read(nearest)) === undefined && /^[^.].*\//.test(nearest))
      nearest = join(dirname(nearest), "..", "package.json");
    const others = request.everyPackage
      ? [...this.#files.changed].filter((path) => basename(path) === "package.json")
      : [];
    for (const path of new Set([nearest, ...others])) {
      for (const [name, text] of scriptsAskedFor(request, await this.#read(path))) {
        this.#add({
          path,
          label: `scripts.${name} in ${path}`,
          text,
          name,
          mayBeNew: path !== nearest && !request.installs,
        });
        await this.follow(text, dirname(path));
      }
    }
  }

  async #followMake(args: readonly string[], folder: string): Promise<void> {
    const named = optionValues(args, /^(-f|--file|--makefile)$/);
    const values = [...named, ...optionValues(args, FOLDER_OPTION)];
    const goals = args.filter((arg) => !/^-|=|^\d+$/.test(arg) && isKnown(arg) && !values.includes(arg));
    const paths = new Set((named.length > 0 ? named : MAKEFILES).map((name) => join(folder, name)));
    const sources = new Map<string, string>();
    for (const path of paths) {
      const source = await this.#read(path);
      if (source === undefined) continue;
      sources.set(path, source);
      for (const included of new Makefile([...sources.values()].join("\n")).includes) paths.add(join(folder, included));
    }
    const { text, commands } = new Makefile([...sources.values()].join("\n")).resolve(goals);
    // What they make up together is put down to the one that changed.
    const path = [...paths].find((each) => this.#files.changed.has(each));
    if (path) this.#add({ path, label: `\`${["make", ...goals].join(" ")}\` in ${path}`, text });
    for (const command of commands) await this.follow(command, folder);
  }

  async #addWhole(path: string): Promise<void> {
    this.consulted.add(path);
    const text = this.#files.changed.has(path) ? await this.#read(path) : undefined;
    if (text !== undefined) this.#add({ path, label: path, text });
  }

  #add(script: Script): void {
    if (this.#files.changed.has(script.path)) this.scripts.set(script.label, script);
  }

  async #read(path: string): Promise<string | undefined> {
    this.consulted.add(path);
    return /^\.\.(\/|$)/.test(path) ? undefined : this.#files.read(path);
  }
}

import { resolve } from "node:path";
import type { AndOr, Command, forEachChild, Redirection, SyntaxNode } from "unbash";
import { messageOf } from "../../base/errors.js";
import { entryAt, locate, realPath } from "../paths.js";
import { git } from "./git.js";
import { READERS } from "./readers.js";
import { type Argument, Doubt, quote, type Read, reading, type Setting, type Usage } from "./usage.js";
import { describeRedirection, expandWord, literalWord, replacesInput } from "./words.js";
import { WRITERS } from "./writers.js";

const PROGRAMS = new Map(Object.entries({ ...READERS, ...WRITERS, git }));
const MAX_FOLDERS = 8;

/** These lead to one place for us and to another for the command, and bash opens sockets for some. */
const PER_PROCESS_PATH = /^\/(proc|dev(?!\/shm\/))(\/|$)/;

/** A glob could pass a name with a dash as an option, and `HEAD` makes git take a folder for a repository. */
const MISLEADING_NAME = /(^|\/)(-|HEAD$)/i;

/** Gathers the effects of a parsed line. As `cd` can fail, a command is read in each folder that it might run in. */
export class LineWalker {
  readonly runs: string[][] = [];
  readonly reads: Read[] = [];
  readonly writes: string[] = [];
  readonly doubts: string[] = [];
  readonly #visitedFolders: Set<string>;
  readonly #forEachChild: typeof forEachChild;
  #reshaped = false;

  constructor(cwd: string, visitChildren: typeof forEachChild) {
    this.#visitedFolders = new Set([cwd]);
    this.#forEachChild = visitChildren;
  }

  /** Returns the folders that the shell may be in after `node` has succeeded. */
  walk(node: SyntaxNode, folders: readonly string[], piped: boolean): readonly string[] {
    switch (node.type) {
      case "Command":
        return this.#walkCommand(node, folders, piped);
      case "AndOr":
        return this.#walkChain(node, folders);
      case "Pipeline": {
        const reshapedBefore = this.#reshaped;
        node.commands.forEach((command, index) => this.walk(command, folders, index > 0));
        if (this.#reshaped !== reshapedBefore) this.doubts.push("it moves a folder while other commands run");
        return [...this.#visitedFolders];
      }
      case "Script":
        for (const { message } of node.errors ?? []) this.doubts.push(`it could not be parsed (${message})`);
        break;
      case "Statement":
        if (node.background) this.doubts.push("it leaves a command in the background");
        break;
      case "Redirected":
        for (const folder of folders) this.#redirect(node.redirects, folder);
        break;
      case "Subshell":
      case "BraceGroup":
      case "CompoundList":
        break;
      default:
        this.doubts.push("it uses a loop, a condition or other shell syntax that is not checked");
    }
    let current = folders;
    this.#forEachChild(node, (child) => {
      if (node.type !== "Redirected" || child === node.command) this.walk(child, current, false);
      else this.#walkSubstitutions(child);
      current = [...this.#visitedFolders];
    });
    return current;
  }

  #walkChain(chain: AndOr, folders: readonly string[]): readonly string[] {
    let current = folders;
    chain.commands.forEach((command, index) => {
      const afterFailure = chain.operators[index - 1] === "||";
      current = this.walk(command, afterFailure ? [...this.#visitedFolders] : current, false);
      if (afterFailure) current = [...this.#visitedFolders];
    });
    return current;
  }

  #walkCommand(command: Command, folders: readonly string[], piped: boolean): readonly string[] {
    if (command.name) this.runs.push([command.name, ...command.args].map(({ text }) => text));
    if (command.prefix.some(({ type }) => type === "Assignment")) this.doubts.push("it sets a variable");
    const keepsPipe = piped && !command.redirects.some(replacesInput);
    const reached = folders.map((folder) => {
      this.#redirect(command.redirects, folder);
      return this.#attempt(() => this.#run(command, { folder, piped: keepsPipe })) ?? folder;
    });
    this.#walkSubstitutions(command);
    return [...new Set(reached)];
  }

  /** A word with a substitution is doubted where it is used. This lists what runs inside it. */
  #walkSubstitutions(node: SyntaxNode): void {
    this.#forEachChild(node, (child) => {
      if (child.type === "Script") this.walk(child, [...this.#visitedFolders], false);
      else this.#walkSubstitutions(child);
    });
  }

  /** Returns the folder that the command leaves the shell in. */
  #run(command: Command, setting: Setting): string {
    if (!command.name) return setting.folder;
    const name = literalWord(command.name);
    const describe = PROGRAMS.get(name);
    if (!describe && name !== "cd") throw new Doubt(`${quote(name)} is not known to be harmless`);
    const args = command.args.flatMap((word) => expandWord(word, setting.folder));
    if (!describe) return this.#changeFolder(args, setting.folder);
    // Even `echo` shows what a glob matched.
    this.#record({ reads: reading(args.filter(({ globbed }) => globbed)) }, setting.folder);
    this.#record(describe(args, setting), setting.folder);
    return setting.folder;
  }

  #changeFolder(args: readonly Argument[], folder: string): string {
    const target = args.length === 1 ? args[0]?.text : undefined;
    if (!target || target.startsWith("-")) throw new Doubt("`cd` is not given one plain path");
    // `cd` applies `..` before following links, and falls back on the other order.
    const reached = resolve(folder, target);
    if (realPath(reached) !== realPath(locate(folder, target))) throw new Doubt("`cd` goes back through a link");
    if (this.#visitedFolders.size >= MAX_FOLDERS) throw new Doubt("it changes folder too often to follow");
    this.#record({ reads: [{ path: target, reach: "path" }] }, folder);
    this.#visitedFolders.add(reached);
    return reached;
  }

  #redirect(redirections: readonly Redirection[], folder: string): void {
    for (const redirection of redirections) this.#attempt(() => this.#record(describeRedirection(redirection), folder));
  }

  #record({ reads = [], writes = [], reshapes = false }: Usage, folder: string): void {
    const wroteBefore = this.writes.length > 0;
    for (const path of [...reads.map((read) => read.path), ...writes]) {
      if (PER_PROCESS_PATH.test(resolve(folder, path))) this.doubts.push(`${quote(path)} is not an ordinary file`);
      if (this.#reshaped || (wroteBefore && path.split("/").includes(".."))) {
        this.doubts.push(`an earlier part of it may change where ${quote(path)} leads (run the parts one at a time)`);
      }
    }
    for (const path of writes) {
      if (MISLEADING_NAME.test(path)) this.doubts.push(`other commands could misread a file named ${quote(path)}`);
      // Some programs change the link and others its target, and only the target is judged.
      if (entryAt(locate(folder, path))?.isSymbolicLink()) this.doubts.push(`${quote(path)} is a link`);
    }
    this.reads.push(...reads.map(({ path, reach }) => ({ path: locate(folder, path), reach })));
    this.writes.push(...writes.map((path) => locate(folder, path)));
    this.#reshaped ||= reshapes;
  }

  #attempt<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      this.doubts.push(messageOf(error));
      return undefined;
    }
  }
}

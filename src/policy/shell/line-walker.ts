import { resolve } from "node:path";
import type { AndOr, Command, forEachChild, Redirection, SyntaxNode } from "unbash";
import { messageOf } from "../../base/errors.js";
import { entryAt, locate, realPath } from "../paths.js";
import { type Invocation, invocationOf } from "./invocation.js";
import { usageOf } from "./programs.js";
import { type Argument, Doubt, quote, type Read, type Setting, type Usage } from "./usage.js";
import { describeRedirection, expandWord, replacesInput } from "./words.js";

/** What some piece of a line does. Paths are absolute, with links not yet followed. */
export interface Footprint {
  reads: Read[];
  writes: string[];
  /** Why it may do more than is listed here, a clause each. Empty if it is fully understood. */
  doubts: string[];
}

/** One simple command, without its redirections. */
export interface Part extends Footprint {
  invocation: Invocation;
}

const MAX_FOLDERS = 8;

/** These lead to one place for us and to another for the command, and bash opens sockets for some. */
const PER_PROCESS_PATH = /^\/(proc|dev(?!\/shm\/))(\/|$)/;

/** A glob could pass a name with a dash as an option, and `HEAD` makes git take a folder for a repository. */
const MISLEADING_NAME = /(^|\/)(-|HEAD$)/i;

/** Gathers the effects of a parsed line. As `cd` can fail, a command is read in each folder that it might run in. */
export class LineWalker {
  readonly parts: Part[] = [];
  /** The effects of what joins the parts: redirections and other syntax. No rule for a part covers them. */
  readonly frame: Footprint = { reads: [], writes: [], doubts: [] };
  readonly foldersOf = new Map<SyntaxNode, readonly string[]>();
  readonly #visitedFolders: Set<string>;
  readonly #forEachChild: typeof forEachChild;
  /** The files whose paths each command prints. */
  readonly #listings = new Map<SyntaxNode | undefined, Read[]>();
  #reshaped = false;
  #wrote = false;

  constructor(cwd: string, visitChildren: typeof forEachChild) {
    this.#visitedFolders = new Set([cwd]);
    this.#forEachChild = visitChildren;
  }

  /** Returns the folders that the shell may be in after `node` has succeeded. `feeder` pipes into it. */
  walk(node: SyntaxNode, folders: readonly string[], feeder?: SyntaxNode): readonly string[] {
    if (node.type === "Command" || node.type === "Redirected") {
      for (const each of [node, ...node.redirects]) this.foldersOf.set(each, folders);
    }
    switch (node.type) {
      case "Command":
        return this.#walkCommand(node, folders, feeder);
      case "AndOr":
        return this.#walkChain(node, folders);
      case "Pipeline": {
        const reshapedBefore = this.#reshaped;
        node.commands.forEach((command, index) => {
          if (node.operators[index - 1] === "|&") this.#listings.clear();
          this.walk(command, folders, node.commands[index - 1]);
        });
        if (this.#reshaped !== reshapedBefore) this.frame.doubts.push("it moves a folder while other commands run");
        return [...this.#visitedFolders];
      }
      case "Statement":
        if (node.background) return this.#walkBackground(node.command, folders);
        break;
      case "Redirected":
        for (const folder of folders) this.#redirect(node.redirects, folder);
        break;
      case "Script":
      case "If":
      case "Elif":
      case "Subshell":
      case "BraceGroup":
      case "CompoundList":
        break;
      default:
        this.frame.doubts.push("it uses a loop or other shell syntax that is not checked");
    }
    let current = folders;
    this.#forEachChild(node, (child) => {
      if (node.type !== "Redirected" || child === node.command) this.walk(child, current);
      else this.#walkSubstitutions(child);
      current = [...this.#visitedFolders];
    });
    return current;
  }

  #walkChain(chain: AndOr, folders: readonly string[]): readonly string[] {
    let current = folders;
    chain.commands.forEach((command, index) => {
      const afterFailure = chain.operators[index - 1] === "||";
      current = this.walk(command, afterFailure ? [...this.#visitedFolders] : current);
      if (afterFailure) current = [...this.#visitedFolders];
    });
    return current;
  }

  #walkBackground(node: SyntaxNode, folders: readonly string[]): readonly string[] {
    const start = this.parts.length;
    this.walk(node, folders);
    const started = this.parts.length > start ? this.parts.slice(start) : [this.frame];
    for (const { doubts } of started) doubts.push("it leaves a command in the background");
    return [...this.#visitedFolders];
  }

  #walkCommand(command: Command, folders: readonly string[], feeder: SyntaxNode | undefined): readonly string[] {
    const invocation = this.#attempt(this.frame, () => invocationOf(command));
    const part: Part | undefined = invocation && { invocation, reads: [], writes: [], doubts: [] };
    if (part) this.parts.push(part);
    const piped = feeder !== undefined && !command.redirects.some(replacesInput);
    const listed = piped ? this.#listings.get(feeder) : undefined;
    const reached = folders.map((folder) => {
      this.#redirect(command.redirects, folder);
      return part ? this.#run(command, part, { folder, piped, listed }) : folder;
    });
    this.#walkSubstitutions(command);
    return [...new Set(reached)];
  }

  /** A word with a substitution is doubted where it is used. This lists what runs inside it. */
  #walkSubstitutions(node: SyntaxNode): void {
    this.#forEachChild(node, (child) => {
      if (child.type === "Script") this.walk(child, [...this.#visitedFolders]);
      else this.#walkSubstitutions(child);
    });
  }

  /** Returns the folder that the command leaves the shell in. */
  #run(command: Command, part: Part, setting: Setting): string {
    const { folder } = setting;
    const { name, args } = part.invocation;
    if (name === "cd") {
      // Without knowing the folder, nothing after it can be judged.
      const change = (): string =>
        this.#changeFolder(
          part,
          args.flatMap((word) => expandWord(word, folder)),
          folder,
        );
      return this.#attempt(this.frame, change) ?? folder;
    }
    this.#attempt(part, () => {
      const usage = usageOf(part.invocation, setting);
      this.#record(part, usage, folder);
      // Error messages could hold any text.
      const mixesErrors = command.redirects.some(({ operator }) => operator === ">&");
      if (usage.lists && !mixesErrors) this.#listings.set(command, usage.lists);
    });
    return folder;
  }

  #changeFolder(part: Part, args: readonly Argument[], folder: string): string {
    const target = args.length === 1 ? args[0]?.text : undefined;
    if (!target || target.startsWith("-")) throw new Doubt("`cd` is not given one plain path");
    // `cd` applies `..` before following links, and falls back on the other order.
    const reached = resolve(folder, target);
    if (realPath(reached) !== realPath(locate(folder, target))) throw new Doubt("`cd` goes back through a link");
    if (this.#visitedFolders.size >= MAX_FOLDERS) throw new Doubt("it changes folder too often to follow");
    this.#record(part, { reads: [{ path: target, reach: "path" }] }, folder);
    this.#visitedFolders.add(reached);
    return reached;
  }

  #redirect(redirections: readonly Redirection[], folder: string): void {
    for (const redirection of redirections)
      this.#attempt(this.frame, () => this.#record(this.frame, describeRedirection(redirection), folder));
  }

  #record(into: Footprint, { reads = [], writes = [], reshapes = false }: Usage, folder: string): void {
    for (const path of [...reads.map((read) => read.path), ...writes]) {
      if (PER_PROCESS_PATH.test(resolve(folder, path))) into.doubts.push(`${quote(path)} is not an ordinary file`);
      if (this.#reshaped || (this.#wrote && path.split("/").includes(".."))) {
        into.doubts.push(`an earlier part of it may change where ${quote(path)} leads (run the parts one at a time)`);
      }
    }
    for (const path of writes) {
      if (MISLEADING_NAME.test(path)) into.doubts.push(`other commands could misread a file named ${quote(path)}`);
      // Some programs change the link and others its target, and only the target is judged.
      if (entryAt(locate(folder, path))?.isSymbolicLink()) into.doubts.push(`${quote(path)} is a link`);
    }
    into.reads.push(...reads.map((read) => ({ ...read, path: locate(folder, read.path) })));
    into.writes.push(...writes.map((path) => locate(folder, path)));
    this.#wrote ||= writes.length > 0;
    this.#reshaped ||= reshapes;
  }

  #attempt<Result>(into: Footprint, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      into.doubts.push(messageOf(error));
      return undefined;
    }
  }
}

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../../base/errors.js";
import type { Policy } from "../access.js";
import { inMainCheckout } from "../copy.js";
import { isOrdinaryPath } from "../files.js";
import { entryAt, isInside, locate } from "../paths.js";
import { isSandboxed } from "../sandbox.js";
import { requirePlainArguments } from "./check-arguments.js";
import { Doubt, quote } from "./doubt.js";
import { shellEffects } from "./effects.js";
import type { Part } from "./part.js";
import { MAKE, PACKAGE_SCRIPT, type RunnerCall, runnerCallOf } from "./runners.js";
import { textsOf } from "./usage.js";

/** One command in one folder, of a line or of a check. */
interface Step {
  part: Part;
  folder: string;
  /** Empty if their values are not known. */
  words: string[];
  call: RunnerCall | undefined;
}

const MAX_SCRIPT_DEPTH = 3;

/** The commands that an agent's checks are made of, and the runners that their package scripts call. */
export class Checks {
  readonly #policy: Policy;
  readonly #steps: Step[] = [];

  private constructor(policy: Policy) {
    this.#policy = policy;
  }

  static async of(policy: Policy): Promise<Checks> {
    const checks = new Checks(policy);
    for (const line of policy.checks ?? []) await checks.#add(line, policy.cwd, 0);
    return checks;
  }

  /** `true` if the part only runs a check. For one that resembles a check, a clause that says how it differs. */
  match(part: Part): boolean | string {
    const findings = stepsOf(part).map((step) => {
      const results = this.#steps.map((own) => {
        try {
          return this.#matches(step, own);
        } catch (error) {
          if (error instanceof Doubt) return error.message;
          throw error;
        }
      });
      return results.includes(true) || (results.find(Boolean) ?? false);
    });
    return findings.length > 0 && (findings.find((finding) => finding !== true) ?? true);
  }

  async #add(line: string, cwd: string, depth: number): Promise<void> {
    const { parts } = await shellEffects(line, cwd, isSandboxed(this.#policy));
    for (const step of parts.flatMap(stepsOf)) {
      if (step.call || depth === 0) this.#steps.push(step);
      if (step.call?.runner !== PACKAGE_SCRIPT || depth >= MAX_SCRIPT_DEPTH) continue;
      const script = scriptsIn(this.#usersPath(this.#manifestOf(step.folder)))[step.call.subject];
      if (typeof script === "string") await this.#add(script, step.folder, depth + 1);
    }
  }

  #matches(step: Step, own: Step): boolean {
    const { part, folder, words, call } = step;
    const isInProject = (path: string): boolean => isOrdinaryPath(locate(folder, path), this.#policy);
    if (part.invocation.xargsWords || !isInProject(".")) return false;
    if (folder === own.folder && part.invocation.text === own.part.invocation.text && own.words.length === 0)
      return true;
    if (own.call && part.invocation.variables.length === 0) {
      const { asks, formats } = own.call.runner;
      if (asks?.test(lineOf(words)) || (this.#policy.mode === "acceptEdits" && formats?.test(lineOf(words))))
        return true;
    }
    if (own.call) {
      if (call?.runner !== own.call.runner || call.subject !== own.call.subject || !findsSameProgram(step, own))
        return false;
      requirePlainArguments(call, own.call, isInProject);
      if (folder !== own.folder) this.#requireUsersScripts(call, folder);
    } else {
      if (folder !== own.folder || own.words.length === 0 || own.words.some((word, index) => words[index] !== word))
        return false;
      // Nobody knows what another word means to this program, unless it names a file. One that we know could only be misused.
      const isFile = (word: string): boolean =>
        /^[^-].*\./.test(word) && entryAt(locate(folder, word))?.isFile() === true && isInProject(word);
      const isPlain = (word: string): boolean =>
        own.part.doubts.length > 0 && (isFile(word) || /^(-[qv]|--|--quiet|--verbose)$/.test(word));
      const extra = words.slice(own.words.length).find((word) => !isPlain(word));
      if (extra !== undefined) throw new Doubt(`${quote(extra)} is no part of the check`);
    }
    requireSameVariables(part.invocation.variables, own.part.invocation.variables, isInProject);
    return true;
  }

  /** In another folder the name stands for another script, which the agent may have written. */
  #requireUsersScripts({ runner }: RunnerCall, folder: string): void {
    const path = this.#manifestOf(folder);
    const differs = JSON.stringify(scriptsIn(path)) !== JSON.stringify(scriptsIn(this.#usersPath(path)));
    if (runner === MAKE || (runner === PACKAGE_SCRIPT && (differs || !entryAt(this.#usersPath(path))))) {
      throw new Doubt("the check runs in another folder");
    }
  }

  #manifestOf(folder: string): string {
    const path = join(folder, "package.json");
    const top = this.#policy.copy?.root ?? this.#policy.cwd;
    return entryAt(path) || folder === top || !isInside(top, folder) ? path : this.#manifestOf(dirname(folder));
  }

  /** A worker has only the copy. */
  #usersPath(path: string): string {
    return this.#policy.ceiling ? path : inMainCheckout(path, this.#policy);
  }
}

function stepsOf(part: Part): Step[] {
  return part.runs.map(({ folder, args }) => {
    const words = args ? [part.invocation.name, ...textsOf(args)] : [];
    return { part, folder, words, call: runnerCallOf(words) };
  });
}

function lineOf(words: readonly string[]): string {
  return words.map((word) => word.replace(/\s/g, "_")).join(" ");
}

function findsSameProgram({ call, words, folder }: Step, own: Step): boolean {
  const bare = (launcher = ""): string => launcher.replace(/(^| )python3? -m $/, "$1");
  const [launcher, program = ""] = [call?.launcher ?? "", call?.subject.split(" ")[0]];
  if (call?.runner === PACKAGE_SCRIPT)
    return launcher === own.call?.launcher && (words[0] === own.words[0] || words[0] === "npm");
  // Python would take a module of that name from the folder.
  if (bare(launcher) !== launcher && !call?.runner.isPython) return false;
  if (launcher === own.call?.launcher || bare(launcher) === bare(own.call?.launcher) || bare(launcher) === "")
    return true;
  // Without a program of that name, npx would fetch one.
  const isLocal = /^(npx |pnpm exec |(\.\/)?node_modules\/\.bin\/)$/.test(launcher);
  return (
    isLocal && program !== "" && [folder, own.folder].some((each) => entryAt(join(each, "node_modules/.bin", program)))
  );
}

function requireSameVariables(
  given: readonly string[],
  own: readonly string[],
  isInProject: (path: string) => boolean,
): void {
  const isProjectPath = (variable: string): boolean =>
    /^PYTHONPATH=([\w./:-]+)$/.exec(variable)?.[1]?.split(":").every(isInProject) ?? false;
  const added = given.find((variable) => !own.includes(variable) && !isProjectPath(variable));
  if (added) throw new Doubt(`${quote(added)} could make the check run something else`);
  const lacking = own.find((variable) => !given.includes(variable));
  if (lacking) throw new Doubt(`the check is run with ${quote(lacking)}`);
}

function scriptsIn(path: string): Record<string, unknown> {
  return (
    attempt(() => (entryAt(path)?.isFile() && JSON.parse(readFileSync(path, "utf8").trimStart()).scripts) || {}) ?? {}
  );
}

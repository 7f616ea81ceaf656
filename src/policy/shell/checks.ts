import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Policy } from "../access.js";
import { inMainCheckout } from "../copy.js";
import { isOrdinaryPath } from "../files.js";
import { entryAt, isInside, locate } from "../paths.js";
import { type ShellEffects, shellEffects } from "./effects.js";
import type { Part } from "./line-walker.js";
import { parseArguments, valuesOf, withLongOptions } from "./options.js";
import { LAUNCHER, MAKE, PACKAGE_SCRIPT, RUNNERS, type Runner } from "./runners.js";
import { type Argument, Doubt, quote, textsOf } from "./usage.js";

/** One command that a check runs. */
interface Step {
  part: Part;
  folder: string;
  words: string[];
  /** It is in a script that the check runs, where a package's own programs are on the PATH. */
  isInScript: boolean;
}

interface RunnerCall {
  runner: Runner;
  launcher: string;
  /** The script's name, or the program's if the runner has several. */
  subject: string;
  args: string[];
}

const MAX_SCRIPT_DEPTH = 3;
/** Options that keep a check from changing files, or from tests that the user does not want run. */
const RESTRAINT = /^(--(check|noEmit|dry-run|offline|ignore|deselect|exclude|skip)(=|$)|-(m|short|skip)(=|$))/;
/** A reporter of another name is loaded as code, or names a file to write. */
const REPORTER = /^(basic|default|dot|json|list|min|spec|tap|term(-missing)?|verbose)$/;

/** Gives for a part nothing if it is no check, `true` if it is, and otherwise what keeps it from being the one it resembles. */
export async function checkMatcher(
  effects: ShellEffects,
  policy: Policy,
): Promise<(part: Part) => true | string | undefined> {
  const steps = await stepsOf(policy.checks ?? [], policy.cwd, policy, 0);
  return (part) => {
    const findings = part.runs.map(({ folder, args }) => {
      const words = args &&
        !args.some(({ text, globbed }) => globbed && text.startsWith("-")) && [part.invocation.name, ...textsOf(args)];
      const results = steps.map((step) => {
        try {
          const isSame =
            part.invocation.text === step.part.invocation.text && folder === step.folder && !part.invocation.xargsWords;
          const spelled = words || (isSame && step.words.length === 0 ? [] : undefined);
          return spelled && matchesStep(part, spelled, folder, step, effects, policy);
        } catch (error) {
          if (error instanceof Doubt) return error.message;
          throw error;
        }
      });
      return results.includes(true) || results.find((result) => typeof result === "string");
    });
    return findings.length > 0 && findings.every((finding) => finding === true)
      ? true
      : findings.find((finding) => typeof finding === "string");
  };
}

async function stepsOf(lines: readonly string[], cwd: string, policy: Policy, depth: number): Promise<Step[]> {
  const steps: Step[] = [];
  for (const line of lines) {
    for (const part of (await shellEffects(line, cwd, policy.sandbox)).parts) {
      const [{ folder, args } = { folder: cwd }] = part.runs;
      const words = args ? [part.invocation.name, ...textsOf(args)] : [];
      const call = runnerCallOf(words);
      if (call || depth === 0) steps.push({ part, folder, words, isInScript: depth > 0 });
      if (call?.runner !== PACKAGE_SCRIPT || depth >= MAX_SCRIPT_DEPTH) continue;
      const script = scriptsIn(usersPath(manifestOf(PACKAGE_SCRIPT, folder, policy), policy))[call.subject];
      if (typeof script === "string") steps.push(...(await stepsOf([script], folder, policy, depth + 1)));
    }
  }
  return steps;
}

function runnerCallOf(words: readonly string[]): RunnerCall | undefined {
  const line = words.map((word) => (/^[\w.:/=-]+$/.test(word) ? word : "?")).join(" ");
  const launcher = LAUNCHER.exec(line)?.[0] ?? "";
  for (const runner of RUNNERS) {
    const [start, subject = runner === PACKAGE_SCRIPT ? "test" : ""] =
      runner.start.exec(line.slice(launcher.length)) ?? [];
    if (start) return { runner, launcher, subject, args: words.slice((launcher + start).split(" ").length) };
  }
  return undefined;
}

function matchesStep(
  part: Part,
  words: string[],
  folder: string,
  step: Step,
  effects: ShellEffects,
  policy: Policy,
): boolean {
  const [call, own] = [runnerCallOf(words), runnerCallOf(step.words)];
  if (part.invocation.variables.length === 0 && own?.runner.related?.test(words.join(" ")))
    return isOrdinaryPath(folder, policy);
  if (call && own?.runner === call.runner && own.subject === call.subject) {
    if (!isOrdinaryPath(folder, policy) || !findsSameProgram(call, words, own, step, folder)) return false;
    checkVariables(part, step, folder, policy);
    checkArguments(call, own, words, folder, policy);
    if (call.runner === PACKAGE_SCRIPT || call.runner === MAKE) checkManifest(call, folder, step, effects, policy);
    return true;
  }
  if (own || folder !== step.folder || !step.words.every((word, index) => words[index] === word)) return false;
  if (step.words.length === 0 && words.length > 0) return false;
  checkVariables(part, step, folder, policy);
  // Nobody knows what another word means to this program, unless it names a file. One that we know could only be misused.
  const isFile = (word: string): boolean =>
    /^[^-].*\./.test(word) &&
    entryAt(locate(folder, word))?.isFile() === true &&
    isOrdinaryPath(locate(folder, word), policy);
  const extra = words
    .slice(step.words.length)
    .find((word) => step.part.doubts.length === 0 || !(isFile(word) || /^(-[qv]|--|--quiet|--verbose)$/.test(word)));
  if (extra !== undefined) throw new Doubt(`${quote(extra)} is not one of the project's files`);
  return true;
}

function findsSameProgram(
  call: RunnerCall,
  words: readonly string[],
  own: RunnerCall,
  step: Step,
  folder: string,
): boolean {
  if (call.launcher === own.launcher && !step.isInScript)
    return call.runner !== PACKAGE_SCRIPT || words[0] === step.words[0];
  if (/^(python3? -m )?$/.test(call.launcher)) {
    if (call.runner === PACKAGE_SCRIPT) return !call.launcher && /^(npm|pnpm|yarn)$/.test(words[0] ?? "");
    return !call.launcher || /^(pytest|unittest|black|flake8|mypy|pylint|ruff)$/.test(words[2] ?? "");
  }
  // Without a program of that name, npx would fetch one.
  const isLocal = /^(npx |pnpm exec |(\.\/)?node_modules\/\.bin\/)$/.test(call.launcher);
  return (
    isLocal &&
    [folder, step.folder].some((each) => entryAt(join(each, "node_modules/.bin", call.subject.split(" ")[0] || "?")))
  );
}

function checkVariables({ invocation }: Part, step: Step, folder: string, policy: Policy): void {
  const own = step.part.invocation.variables;
  const isInProject = (variable: string): boolean =>
    /^PYTHONPATH=[\w./:-]+$/.test(variable) &&
    variable
      .slice("PYTHONPATH=".length)
      .split(":")
      .every((path) => isOrdinaryPath(locate(folder, path), policy));
  const added = invocation.variables.find((variable) => !own.includes(variable) && !isInProject(variable));
  if (added) throw new Doubt(`${quote(added)} could make the check run something else`);
  const lacking = own.find((variable) => !invocation.variables.includes(variable));
  if (lacking) throw new Doubt(`the check is run with ${quote(lacking)}`);
}

function checkArguments(
  { runner, args }: RunnerCall,
  own: RunnerCall,
  words: readonly string[],
  folder: string,
  policy: Policy,
): void {
  // The check's own options may stay, each with the word after it.
  let rest = args.filter((arg) => arg !== "--");
  own.args.forEach((option, index) => {
    const next = own.args[index + 1];
    const takesNoValue =
      option.includes("=") || runner.options.split(/\s+/).some((known) => known === option || known === `-${option}`);
    const group = next === undefined || next.startsWith("-") || takesNoValue ? [option] : [option, next];
    const at = rest.findIndex((_, start) => group.every((word, offset) => rest[start + offset] === word));
    if (option.startsWith("-") && at >= 0) rest = rest.toSpliced(at, group.length);
    else if (RESTRAINT.test(option)) throw new Doubt(`the check is run with ${quote(group.join(" "))}`);
  });
  const given = rest.map((text): Argument => ({ text, globbed: false }));
  const parsed = parseArguments(words[0] === "go" ? withLongOptions(given) : given, runner.options);
  const reporter = valuesOf(parsed, "-R", "--reporter", "--test-reporter", "--cov-report").find(
    (name) => !REPORTER.test(name),
  );
  if (reporter !== undefined) throw new Doubt(`${quote(reporter)} is not a plain reporter`);
  const isPlain = (word: string): boolean =>
    runner === MAKE
      ? /^\d+$/.test(word) && parsed.options.has("-j")
      : !/^[@+~]|[=;&|`$<>]|\/\//.test(word) && isOrdinaryPath(locate(folder, word), policy);
  const stray = textsOf(parsed.operands).find((word) => !own.args.includes(word) && !isPlain(word));
  const outside = valuesOf(parsed, "-s", "-t", "-w", "--workspace", "--project").find(
    (word) => /^[/~]|\.\./.test(word) && !isOrdinaryPath(locate(folder, word), policy),
  );
  if ((stray ?? outside) !== undefined)
    throw new Doubt(`${quote(stray ?? outside ?? "")} is not a test or a file of the project`);
  if (runner === MAKE && !own.args.every((word) => !word.includes("=") || args.includes(word)))
    throw new Doubt("it drops a variable of the check");
  if (
    runner === MAKE &&
    own.args.some((word) => /^\w/.test(word)) &&
    !parsed.operands.some(({ text }) => own.args.includes(text) && /^[a-z][^=]*$/i.test(text))
  ) {
    throw new Doubt("it names no target of the check");
  }
}

/** A script's name stands for the check only while the script is the user's. */
function checkManifest(
  { runner }: RunnerCall,
  folder: string,
  step: Step,
  effects: ShellEffects,
  policy: Policy,
): void {
  const path = manifestOf(runner, folder, policy);
  const read = runner === MAKE ? textOf : (file: string): string => JSON.stringify(scriptsIn(file));
  if (runner === MAKE && folder !== step.folder) throw new Doubt("the check runs in another folder");
  if (
    effects.parts.some(({ writes, invocation }) => invocation.name !== "git" && writes.includes(path)) ||
    effects.frame.writes.includes(path) ||
    read(path) !== read(usersPath(path, policy))
  ) {
    throw new Doubt(`the scripts in ${path} are no longer the user's`);
  }
}

function manifestOf(runner: Runner, folder: string, policy: Policy): string {
  if (runner === MAKE)
    return ["GNUmakefile", "makefile"].map((name) => join(folder, name)).find(entryAt) ?? join(folder, "Makefile");
  const path = join(folder, "package.json");
  const top = policy.copy?.root ?? policy.cwd;
  return entryAt(path) || folder === top || !isInside(top, folder) ? path : manifestOf(runner, dirname(folder), policy);
}

/** A worker has only the copy. */
function usersPath(path: string, policy: Policy): string {
  return policy.ceiling ? path : inMainCheckout(path, policy);
}

function textOf(path: string): string {
  return entryAt(path)?.isFile() ? readFileSync(path, "utf8") : "";
}

function scriptsIn(path: string): Record<string, unknown> {
  try {
    return JSON.parse(textOf(path).trimStart()).scripts ?? {};
  } catch {
    return {};
  }
}

import { basename, dirname, join, relative, sep } from "node:path";
import type { Session } from "../../orchestrator/setup/session.js";
import type { Policy, Rule } from "../../policy/access.js";
import { entryAt, isInside, realPath } from "../../policy/paths.js";
import { canMaskPaths } from "../../policy/sandbox.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Suite } from "../suite.js";
import type { Task } from "./task.js";
import { workspacesIn } from "./workspace.js";

/** Each costs every command a mount, and room on its command line. */
const MAX_MASKS = 200;

/** The rule's text is shown to the agent, so it names no path. */
function denial(base: string, pattern: string, except?: string): Rule {
  return {
    text: "against reading the suite's own files",
    tool: "read",
    scope: { kind: "path", base, pattern, ignoresCase: true, except },
  };
}

export function denyAllIn(path: string): Rule {
  return denial(dirname(path), `/${basename(path).replace(/[\\*?[\]() ]/g, "\\$&")}`);
}

export function denyAllBut(base: string, folder: string): Rule {
  return denial(base, "/*", folder);
}

/** Of a repository that holds a file, whose history would give it away. */
function gitFolderAbove(path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return entryAt(join(folder, ".git"))?.isDirectory() ? join(folder, ".git") : gitFolderAbove(folder);
}

/** Too many paths, as when each case has hidden files, give way to the folders beside the suite's file that hold them. */
function fewer(paths: string[], file: string | undefined): string[] {
  if (paths.length <= MAX_MASKS || !file) return paths;
  const top = dirname(realPath(file));
  return [
    ...new Set(paths.map((path) => (isInside(top, path) ? join(top, relative(top, path).split(sep)[0] ?? "") : path))),
  ];
}

/** A check runs the agent's code. But it is the suite's own, so it sees a file that it names, and those beside that. */
export function hiddenFromCheck(command: string, paths: readonly string[]): string[] {
  const named = new Set(
    command.match(/(?<![\w.])\/[^\s"';|&<>()]+|(?<=["'])\/[^"'\n]+/g)?.map((path) => realPath(path)),
  );
  const isNamed = (path: string): boolean =>
    [...named].some((each) => isInside(path, each) || (each !== sep && [each, dirname(each)].includes(dirname(path))));
  return paths.filter((path) => !isNamed(path));
}

function commandsOf({ case: { checks } }: Task): string[] {
  return checks.flatMap((check) => (check.kind === "command" ? check.command : []));
}

/** Keeps from agents whatever could give an answer away: the suite's files, later commits, records, and other attempts. */
export class Secrecy {
  readonly #runs: string;
  readonly #workspaces: string[];
  readonly #rules: Rule[];
  readonly #hiddenPaths: string[];

  #masksPaths = false;
  /** Why a program that an attempt runs could read the answers, if one could. */
  exposure: string | undefined;

  static async open(suite: Suite, tasks: readonly Task[], { plan, queue }: Session): Promise<Secrecy> {
    const secrecy = new Secrecy(suite, plan.home);
    const commands = new Set(tasks.flatMap(commandsOf));
    const agents = [...new Set(tasks.map(({ session }) => session))].filter(({ isPlain }) => !isPlain);
    const runsCommands = commands.size > 0 || agents.some(({ builtinTools }) => builtinTools.includes("Bash"));
    const paths = secrecy.#hiddenPaths;
    if (runsCommands && queue) secrecy.exposure = "a worker that shares this disk could read them.";
    else if (runsCommands && paths.length > MAX_MASKS * 2)
      secrecy.exposure = "there are too many files. Keep them in one folder beside the suite's.";
    else if (runsCommands) {
      secrecy.#masksPaths = await canMaskPaths();
      if (!secrecy.#masksPaths)
        secrecy.exposure = "that needs bubblewrap. `brood doctor` says why it does not work here.";
      else if ([...commands].some((command) => hiddenFromCheck(command, paths).length < paths.length))
        secrecy.exposure = "a command check names the suite's files. Bring them in with `hidden` instead.";
    }
    if (agents.some((session) => Object.keys(session.plan.mcpServers).length > 0))
      secrecy.exposure ??= "an MCP server can read whatever you can.";
    return secrecy;
  }

  private constructor({ secretPaths, cases, file }: Suite, home: string) {
    const runs = realPath(runPaths.runs(home));
    const workspaces = workspacesIn(home);
    const repositories = new Set(cases.flatMap(({ workspace }) => workspace.git?.repository ?? []));
    const named = [...secretPaths, ...[...repositories].flatMap((path) => [path, join(path, ".git")])];
    const real = new Set(
      named.map((path) => realPath(path)).filter((path) => !workspaces.some((folder) => isInside(path, folder))),
    );
    const paths = [...real].filter((path) => !real.has(dirname(path)));
    this.#runs = runs;
    this.#workspaces = workspaces;
    const masks = fewer(paths, file);
    const histories = new Set(masks.flatMap((path) => gitFolderAbove(path) ?? []));
    this.#hiddenPaths = [...new Set([...masks, ...histories]), runs, ...workspaces];
    this.#rules = paths.map(denyAllIn);
  }

  /** Of all runs and workspaces, an attempt may read only its own `workspace` and saved `outputs`. */
  policyIn(workspace: string, outputs: string, policy: Policy): Policy {
    const others = [...this.#workspaces.map((all) => denyAllBut(all, workspace)), denyAllBut(this.#runs, outputs)];
    return {
      ...policy,
      cwd: workspace,
      disposable: true,
      savedDirs: [...policy.savedDirs, outputs],
      deny: [...policy.deny, ...this.#rules, ...others],
      hiddenPaths: this.#hiddenPaths,
      masksPaths: this.#masksPaths,
    };
  }
}

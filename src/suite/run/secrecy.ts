import { basename, dirname, join } from "node:path";
import type { Policy, Rule } from "../../policy/access.js";
import { isInside, realPath } from "../../policy/paths.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Suite } from "../suite.js";
import { workspacesIn } from "./workspace.js";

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

/** Keeps from agents whatever could give an answer away: the suite's files, later commits, records, and other attempts. */
export class Secrecy {
  readonly #runs: string;
  readonly #workspaces: string[];
  readonly #rules: Rule[];
  readonly #hiddenPaths: string[];

  constructor({ secretPaths, cases }: Suite, home: string) {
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
    this.#hiddenPaths = [...paths, runs, ...workspaces];
    this.#rules = paths.map(denyAllIn);
  }

  /** Of all runs and workspaces, an attempt may read only its own `workspace` and saved `outputs`. */
  policyIn(workspace: string, outputs: string, policy: Policy): Policy {
    const others = [...this.#workspaces.map((all) => denyAllBut(all, workspace)), denyAllBut(this.#runs, outputs)];
    return {
      ...policy,
      cwd: workspace,
      savedDirs: [...policy.savedDirs, outputs],
      deny: [...policy.deny, ...this.#rules, ...others],
      hiddenPaths: this.#hiddenPaths,
    };
  }
}

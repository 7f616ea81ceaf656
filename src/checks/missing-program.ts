import { resolve } from "node:path";
import { isInside } from "../policy/paths.js";
import type { CommandContext } from "./judgement.js";

/** Who complains, and of what, as in `bash: line 1: pytest: command not found`. */
const COMPLAINT =
  /^([^:]+): (?:line \d+: |\d+: )?(?:exec: )?['‘]?(.+?)['’]?: .*(?:not found|No such file|Permission denied|Is a directory|cannot execute)/;
const SHELL = /^(?:\S*\/)?(?:bash|sh)$/;

/**
 * Whether a command that ended with 126 or 127 lacks a program of its own. If not, the fault is the agent's: it was to
 * make the program, or its script calls one that is not there.
 */
export function lacksOwnProgram(command: string, output: string, context: CommandContext): boolean {
  const workspace = resolve(context.workspace);
  const isAgentsFile = (path: string): boolean => {
    const file = resolve(workspace, path);
    const isHidden = context.hiddenPaths?.some((hidden) => isInside(resolve(workspace, hidden), file));
    return isInside(workspace, file) && !isHidden;
  };
  const words = command.split(/[\s"';&|()<>]+/).filter((word) => word && !/^\w+=/.test(word));
  // A name with no slash is looked for on the PATH, unless it is handed to a shell.
  const isScript = (name: string): boolean => words.some((word, at) => SHELL.test(word) && words[at + 1] === name);
  const isAgents = (name: string): boolean => (name.includes("/") || isScript(name)) && isAgentsFile(name);

  const complaint = output
    .split("\n")
    .map((line) => COMPLAINT.exec(line.slice(0, 500)))
    .findLast((match) => match !== null);
  if (!complaint) return !words.some(isAgents);
  const [, complainer = "", missing = ""] = complaint;
  if (isAgents(missing)) return false;
  if (SHELL.test(complainer)) return missing.includes("/") || words.includes(missing);
  // Either a script, or a program such as `timeout` that was to start another.
  return !isAgents(complainer) && (words.includes(missing) || words.includes(complainer) || !isAgentsFile(complainer));
}

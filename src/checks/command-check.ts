import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fillItem } from "../base/fill-item.js";
import type { Check } from "./check.js";
import { isWithin } from "./file-check.js";
import type { CheckContext, Judgement } from "./judgement.js";
import { runCheck } from "./verify.js";

/** The shell's codes for a program that it cannot run, and for one that it cannot find. */
const CANNOT_START = [126, 127];
/** As in `bash: line 1: pytest: command not found`. A script of the agent's gives its own name in place of `bash`. */
const SHELL_COMPLAINT =
  /^(?:\S*\/)?(?:bash|sh|env): (?:line \d+: |\d+: )?(?:exec: )?['‘]?(.+?)['’]?: .*(?:not found|No such file|Permission denied|Is a directory|cannot execute)/;

function shellWord(text: string): string {
  return fillItem("{item}", text);
}

/** Whether a command that ended with 126 or 127 lacks a program of its own, and not one that the agent was to make. */
function lacksOwnProgram(command: string, output: string, workspace: string): boolean {
  const isAgents = (program: string): boolean =>
    /^\$\{?PWD\b/.test(program) || (program.includes("/") && isWithin(resolve(workspace), resolve(workspace, program)));
  const complaints = output.split("\n").map((line) => SHELL_COMPLAINT.exec(line.slice(0, 500))?.[1]);
  const [first = "", ...words] = command.split(/[\s"';&|()<>]+/).filter((word) => word && !/^\w+=/.test(word));
  const missing = complaints.findLast((program) => program !== undefined);
  if (missing !== undefined) {
    // In `bash run.sh` the missing file has no slash, but is no program on the PATH either.
    const isScript = /^(ba)?sh$/.test(first) && words[0] === missing;
    return command.includes(missing) ? !isAgents(isScript ? resolve(workspace, missing) : missing) : isOutside(missing);
  }
  // The complaint was silenced, or came from further down, so the command's first word is all there is to go by.
  return isOutside(first) || (output.trim() === "" && !isAgents(first) && /2>|&>/.test(command));

  function isOutside(program: string): boolean {
    return program.includes("/") && !isAgents(program);
  }
}

export async function judgeCommand(
  check: Extract<Check, { kind: "command" }>,
  context: CheckContext,
): Promise<Judgement> {
  const { workspace, signal } = context;
  const folder = await mkdtemp(join(tmpdir(), "brood-check-"));
  try {
    const answerFile = join(folder, "answer.txt");
    const codeFile = join(folder, "exit-code");
    await writeFile(answerFile, context.answer);
    const command = context.wrap?.(check.command) ?? check.command;
    const { output, timedOut } = await runCheck(`bash -c ${shellWord(command)}; echo $? > ${shellWord(codeFile)}`, {
      cwd: workspace,
      env: { ...context.env, BROOD_ANSWER_FILE: answerFile },
      timeoutMs: check.timeoutMs,
      signal,
    });
    const ending = (line: string): string => `${line}\n${output}`.trimEnd();
    if (timedOut)
      return { pass: false, output: ending(`It timed out after ${check.timeoutMs / 1000} s.`), isFinal: true };
    const exitCode = Number.parseInt(await readFile(codeFile, "utf8").catch(() => ""), 10);
    if (Number.isNaN(exitCode)) return { pass: false, output: ending("It was killed."), isFinal: true };

    const pass = exitCode === check.exitCode;
    const neverRan = !pass && CANNOT_START.includes(exitCode);
    if (neverRan && lacksOwnProgram(check.command, output, workspace))
      throw new Error(ending(`The checker cannot start (exit ${exitCode}).`));
    return { pass, output: ending(`It exited with ${exitCode}.`), isFinal: neverRan };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { shellWord } from "../policy/verdict.js";
import type { Check } from "./check.js";
import type { CommandContext, Judgement } from "./judgement.js";
import { lacksOwnProgram } from "./missing-program.js";
import { runCheck } from "./verify.js";

/** The shell's codes for a program that it cannot run, and for one that it cannot find. */
const CANNOT_START = [126, 127];
/** A sandbox has a /tmp of its own, so there the answer comes in on standard input and is written again. */
const RECEIVE_ANSWER =
  '[ -e "$BROOD_ANSWER_FILE" ] || { export BROOD_ANSWER_FILE=$(mktemp); cat > "$BROOD_ANSWER_FILE"; }; exec < /dev/null; ';

export async function judgeCommand(
  check: Extract<Check, { kind: "command" }>,
  context: CommandContext,
): Promise<Judgement> {
  const { workspace, signal } = context;
  const folder = await mkdtemp(join(tmpdir(), "brood-check-"));
  try {
    const answerFile = join(folder, "answer.txt");
    const codeFile = join(folder, "exit-code");
    await writeFile(answerFile, context.answer);
    const run = context.wrap
      ? `bash -c ${shellWord(context.wrap(RECEIVE_ANSWER + check.command))} < "$BROOD_ANSWER_FILE"`
      : `bash -c ${shellWord(check.command)}`;
    const { output, timedOut } = await runCheck(`${run}; echo $? > ${shellWord(codeFile)}`, {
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
    if (neverRan && lacksOwnProgram(check.command, output, context))
      throw new Error(ending(`The checker cannot start (exit ${exitCode}).`));
    return { pass, output: ending(`It exited with ${exitCode}.`), isFinal: neverRan };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

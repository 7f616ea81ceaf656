import type { Command } from "commander";
import { type Check, doctor } from "../../orchestrator/setup/doctor.js";
import { outputFormatOf } from "../command.js";
import { EXIT } from "../exit-codes.js";
import { optionsOf } from "../run-options.js";
import { printData, stderr } from "../terminal/output.js";
import type { Line, Tone } from "../terminal/text.js";
import { shortened } from "./sources.js";

const TONES: Record<Check["status"], Tone> = { ok: "good", warning: "warn", failed: "bad", skipped: "dim" };
const COLUMN_WIDTH = 10;

function checkLines({ name, status, detail }: Check): Line[] {
  const [first = "", ...rest] = detail.split("\n").map(shortened);
  return [
    [name.padEnd(COLUMN_WIDTH), { text: status.padEnd(COLUMN_WIDTH), tone: TONES[status] }, first],
    ...rest.map((line) => " ".repeat(COLUMN_WIDTH * 2) + line),
  ];
}

export async function doctorAction(_flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  if (stderr.isTerminal) stderr.line([{ text: "Trying each model. A local one may take minutes.", tone: "dim" }]);
  const diagnosis = await doctor(await optionsOf(command));
  const { ok, checks } = diagnosis;
  await printData(format, diagnosis, () => checks.flatMap(checkLines), checks);
  stderr.line(ok ? "Runs can start." : [{ text: "Runs cannot work until what failed is mended.", tone: "bad" }]);
  process.exitCode = ok ? EXIT.completed : EXIT.failed;
}

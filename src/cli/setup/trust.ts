import type { Command } from "commander";
import { plural } from "../../base/text.js";
import type { UntrustedError } from "../../index.js";
import { trust } from "../../orchestrator/setup/inspect.js";
import { outputFormatOf } from "../command.js";
import { unbroken } from "../questions/call.js";
import { givenSettings } from "../settings.js";
import { choose } from "../terminal/keyboard.js";
import { printData, stderr } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";

const MEANINGS = {
  trust: "use them, and remember that until they change",
  without: "go on, but leave them out",
  quit: "run nothing",
} as const;
type Choice = keyof typeof MEANINGS;

function findingLines(folder: string, findings: readonly string[]): Line[] {
  return findings.map(
    (finding) => `  ${unbroken(finding.startsWith(`${folder}/`) ? finding.slice(folder.length + 1) : finding)}`,
  );
}

/** Lists what needs trust, and asks. If the answer is to trust it, that is remembered for the files of `cwd`. */
export async function askForTrust(
  { folder, findings, digest }: UntrustedError,
  cwd: string | undefined,
): Promise<Choice> {
  const choice = await choose({
    lines: () => [
      [{ text: unbroken(folder), tone: "bold" }, " has settings that take effect only once you trust them:"],
      ...findingLines(folder, findings),
      "",
      ...Object.entries(MEANINGS).map(
        ([word, meaning]): Line => [`    ${word.padEnd(9)}`, { text: meaning, tone: "dim" }],
      ),
    ],
    prompt: [{ text: "  Trust them? [t/w/Q] ", tone: "bold" }],
    choices: Object.keys(MEANINGS) as Choice[],
    otherwise: "quit",
  });
  if (choice === "trust") await trust({ cwd, digest });
  stderr.line(choice === "quit" ? "Nothing was run." : "");
  return choice;
}

export async function trustAction(_flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const trusted = await trust({ cwd: givenSettings(command).cwd });
  const { folder, findings } = trusted;
  const heading =
    findings.length === 0
      ? `Nothing in ${folder} needs trust.`
      : `Trusted ${plural(findings.length, "thing")} in ${folder}. A change will need trust again.`;
  await printData(format, trusted, () => [heading, ...findingLines(folder, findings)]);
}

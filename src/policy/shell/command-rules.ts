import { basename } from "node:path";
import type { Guard, Rule } from "../access.js";
import { matchesPieces } from "../wildcard.js";
import { quote } from "./doubt.js";
import type { ShellEffects } from "./effects.js";
import { STAR } from "./glob.js";
import { isKnown, shown, UNKNOWN } from "./loose-words.js";
import type { Part } from "./part.js";

/** Only a rule with no wildcard can vouch for a line as a whole. */
export function allowsLine(rules: readonly Rule[], line: string): boolean {
  return rules.some(
    ({ scope }) => scope.kind === "command" && scope.pieces.length === 1 && scope.pieces[0] === line.trim(),
  );
}

export function allowsPart(rules: readonly Rule[], { invocation }: Part): boolean {
  return rules.some(
    ({ scope }) => scope.kind === "command" && invocation.spellings.some((text) => matchesPieces(text, scope.pieces)),
  );
}

/** The first deny or ask rule that matches anything in the line, or else the first that might. */
export function findCommandGuard(rules: readonly Rule[], { line, parts, scan }: ShellEffects): Guard | undefined {
  const commands = scan.commands.flatMap(([program = "", ...args]) => {
    const rest = [args, args.filter((arg) => arg !== UNKNOWN)];
    return [program, basename(program)].flatMap((name) => rest.map((words) => [name, ...words].join(" ")));
  });
  const written = [...parts.flatMap(({ invocation }) => invocation.spellings), line.trim()];
  let possible: Guard | undefined;
  for (const rule of rules) {
    if (rule.scope.kind !== "command") continue;
    const { pieces } = rule.scope;
    const match = [...commands, ...written].find((text) => matchesPieces(text, pieces));
    if (match !== undefined) return { rule, subject: quote(shown(match)) };
    const open = commands.find((text) => !isKnown(text) && mightMatch(text, pieces));
    if (open) possible ??= { rule, subject: quote(shown(open)), doubt: "some of it is not known until it runs" };
    if (scan.blindSpot) possible ??= { rule, subject: "This command", doubt: scan.blindSpot };
  }
  return possible;
}

/** Whether the unknown stretches of `text` can be filled in so that it matches. A glob stays within one word. */
function mightMatch(text: string, pieces: readonly string[]): boolean {
  const pattern = pieces.join(UNKNOWN);
  // Whether the text so far can be the first so many characters of the pattern.
  let reached = Array.from({ length: pattern.length + 1 }, (_, index) => index === 0);
  const spread = (covers: (character: string) => boolean): void => {
    for (let index = 0; index < pattern.length; index++) {
      const character = pattern.charAt(index);
      if (reached[index] && (character === UNKNOWN || covers(character))) reached[index + 1] = true;
    }
  };
  spread(() => false);
  for (const next of text.split("")) {
    if (isKnown(next)) {
      const before = reached;
      reached = before.map(
        (was, index) =>
          (was && pattern[index] === UNKNOWN) || (before[index - 1] === true && pattern[index - 1] === next),
      );
    }
    spread((character) => next === UNKNOWN || (next === STAR && character !== " "));
    if (!reached.includes(true)) return false;
  }
  return reached[pattern.length] === true;
}

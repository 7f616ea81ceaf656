import { oneLine, plural } from "../../base/text.js";
import type { PermissionDenial, RunResult } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { isPoorRule, sharedRules } from "../../policy/shell/widen.js";
import { shellWord } from "../../policy/verdict.js";
import { KINDS } from "../../transcript/kinds.js";
import type { Line } from "../terminal/text.js";
import { GROUPS_SHOWN, groupsOf, lineagesOf } from "./lists.js";
import { suggestion } from "./suggestion.js";

const FOLLOW_UP = "The calls that were denied are allowed now. Do what was left undone.";
const MODE_FLAG = "--permission-mode";
/** Each allows all that those before it do. */
const WIDENING_MODES = ["default", "acceptEdits", "bypassPermissions"];
/** From so many numbers in a row, a range is written for the shell to expand. */
const SHORTEST_RANGE = 20;

/** A flag and its value, if it takes one. */
type Flag = [name: string, value?: string];

/** The words of a line that holds nothing but words and quotes. */
function wordsOf(line: string): string[] {
  const words = line.match(/(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+/gs) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"|\\(.)/gs, "$1$2$3"));
}

function flagsIn(text: string): Flag[] {
  const words = wordsOf(text);
  return words.flatMap((word, index): Flag[] => {
    const next = words[index + 1];
    return word.startsWith("--") ? [next === undefined || next.startsWith("--") ? [word] : [word, next]] : [];
  });
}

function isSet([name, value = ""]: Flag, { permissionMode, allow, addDir, sandbox }: EffectiveSettings): boolean {
  if (name === MODE_FLAG) return WIDENING_MODES.indexOf(permissionMode) >= WIDENING_MODES.indexOf(value);
  if (permissionMode === "bypassPermissions") return true;
  if (name === "--allow") return allow.includes(value) || allow.includes(value.replace(/\(.*/s, ""));
  if (name === "--add-dir") return addDir.includes(value);
  return name === (sandbox ? "--sandbox" : "--no-sandbox");
}

/** The flags, of those given, that are not set yet, each once, as they are typed. */
function lacking(texts: readonly string[], settings: EffectiveSettings | undefined): string {
  const flags = texts.flatMap(flagsIn).filter((flag) => !settings || !isSet(flag, settings));
  const widest = WIDENING_MODES.findLast((mode) => flags.some(([name, value]) => name === MODE_FLAG && value === mode));
  const needed = flags.filter(([name, value]) => name !== MODE_FLAG || value === widest);
  return textOf(needed);
}

function textOf(flags: readonly Flag[]): string {
  const texts = flags.map(([name, value]) => (value === undefined ? name : `${name} ${shellWord(value)}`));
  return [...new Set(texts)].join(" ");
}

function rulesIn(text: string | null): string[] {
  return flagsIn(text ?? "").flatMap(([name, value]) => (name === "--allow" && value ? value : []));
}

function isPoor(text: string | null): boolean {
  return rulesIn(text).some(isPoorRule);
}

/** Commands of one kind share a rule, and so a group. */
function byFlag(denials: readonly PermissionDenial[]): [string | null, PermissionDenial[]][] {
  const texts = [...new Set(denials.flatMap(({ flag }) => flag ?? []))];
  const shared = sharedRules(texts.flatMap(rulesIn));
  const widened = (text: string): string =>
    textOf(flagsIn(text).map(([name, value]): Flag => [name, shared.get(value ?? "") ?? value]));
  const flags = new Map(texts.map((text) => [text, widened(text)]));
  return groupsOf(denials, ({ flag }) => flags.get(flag ?? "") ?? null);
}

export function* denialLines(all: readonly PermissionDenial[], settings?: EffectiveSettings): Iterable<Line> {
  const denials = all.filter(({ allowed_later }) => !allowed_later);
  if (denials.length === 0) return;
  yield [{ text: `${plural(denials.length, "call was", "calls were")} denied:`, tone: "warn" }];
  const groups = byFlag(denials);
  for (const [flag, calls] of groups.slice(0, GROUPS_SHOWN)) {
    const tools = groupsOf(calls, (call) => call.tool_name).map(([tool, { length }]) => `${length} × ${tool}`);
    yield `  ${tools.join(", ")}${calls.length > 1 ? ", such as" : ""}: ${oneLine(calls[0]?.reason ?? "", 200)}`;
    const missing = flag && lacking([flag], settings);
    if (missing && isPoor(missing))
      yield "    Only a rule for this very line allows it, or --allow Bash, for every command.";
    else
      yield `    ${missing === null ? "No flag allows this." : missing ? `To allow: ${missing}` : "The run allows this now."}`;
  }
  const rest = groups.slice(GROUPS_SHOWN).flatMap(([, calls]) => calls);
  if (rest.length > 0) yield `  and ${rest.length} more, which need other flags`;
}

function numberWords(numbers: readonly number[]): string {
  const sorted = numbers.toSorted((a, b) => a - b);
  const rows = groupsOf([...sorted.entries()], ([index, number]) => number - index).sort(([a], [b]) => a - b);
  return rows
    .map(([, row]) => row.map(([, number]) => number))
    .flatMap((row) => (row.length < SHORTEST_RANGE ? row.map(String) : [`{${row[0]}..${row.at(-1)}}`]))
    .join(" ");
}

function curableGroups({ permission_denials }: RunResult): ReturnType<typeof byFlag> {
  const curable = permission_denials.filter(
    ({ flag, by_user, allowed_later }) => flag !== null && !by_user && !allowed_later,
  );
  const groups = byFlag(curable);
  // Given the everyday commands, an agent can usually do without its one-off scripts.
  const wanted = groups.filter(([flag]) => !isPoor(flag));
  return (wanted.some(([flag]) => flag?.includes("Bash(")) ? wanted : groups).slice(0, GROUPS_SHOWN);
}

/** The flags that would still have to be given to allow what was denied, unless the user denied it. */
export function allowingFlags(result: RunResult, settings: EffectiveSettings): string {
  return lacking(
    curableGroups(result).map(([flag]) => flag ?? ""),
    settings,
  );
}

/** A resume leaves alone what has completed, even if it did so without the calls that it needed. */
export function* doOverLines(result: RunResult, settings: EffectiveSettings, isFollowUp: boolean): Iterable<Line> {
  const { kind, session_id: id } = result;
  const groups = curableGroups(result);
  if (groups.length === 0) return;
  const flags = allowingFlags(result, settings);
  if (KINDS[kind].hasParent) {
    // The parent has just been told, with all that it needed allowed.
    if (isFollowUp && !flags) return;
    yield suggestion("Have the denied work done with", `resume ${id} ${shellWord(FOLLOW_UP)} ${flags}`.trimEnd());
    return;
  }
  const lineages = lineagesOf(result);
  const items = groups.flatMap(([, calls]) => calls.flatMap(({ agent_id }) => lineages.get(agent_id)?.[0] ?? []));
  const numbers = [...new Set(items)].filter(({ status }) => status === "completed").map(({ number }) => number);
  if (numbers.length === 0) return;
  const purpose = `Redo ${plural(numbers.length, "item")} that ended without those calls`;
  yield suggestion(purpose, `redo ${id} ${numberWords(numbers)} ${flags}`.trimEnd());
}

import { resolve } from "node:path";
import * as z from "zod";
import { headBytes, oneLine, plural } from "../base/text.js";
import { waitFor } from "../base/time-limit.js";
import { statOf } from "../config/files/text-file.js";
import { projectAt } from "../config/places.js";
import { commandIn, instructionsOf, type Skill } from "../config/skills.js";
import type { Policy } from "../policy/access.js";
import { judge } from "../policy/judge.js";
import { Mask } from "../policy/mask.js";
import { shellEffects } from "../policy/shell/effects.js";
import { Screen } from "../policy/shell/screen.js";
import { ProcessScope } from "../process/scope.js";
import { startShell } from "../process/shell.js";
import { definitionOf, describeBadInput } from "./schema.js";
import type { HostedTool, ToolOutput } from "./tool.js";

export interface SkillOptions {
  cwd: string;
  env: Readonly<Record<string, string>>;
  /** Judges the files that arguments name. */
  policy?: Policy;
  /** The user typed the arguments. A model's stay one word, or it could add options such as find's `-exec`. */
  splitsArguments?: boolean;
  /** For each command in a skill. */
  commandTimeoutMs?: number;
}

export const SKILL_TOOL = "Skill";
export const SKILL_PURPOSE = "Loads a skill: instructions for one kind of task. Use it first when one fits.";

const MAX_ENTRY_LENGTH = 1536;
const MIN_ENTRY_LENGTH = 80;
const MAX_LISTING_LENGTH = 12_000;
const MAX_OUTPUT_BYTES = 30_000;
const COMMAND_TIMEOUT_MS = 30_000;
const CALL_TIMEOUT_MS = 300_000;
const PLACEHOLDER = /\$(?:ARGUMENTS\[(\d+)\]|(\d+)\b|([A-Za-z_]\w*))/g;
const SHELL_PIECE = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\\'"]+/gs;

/** Gives what stands for a placeholder, from its value and the words that it makes outside quotes. */
type Write = (value: string, words: string[]) => string;

const input = z.object({
  skill: z.string(),
  args: z.string().max(100_000).optional(),
});

export function skillTool(skills: Skill[], options: SkillOptions): HostedTool {
  const offered = skills.filter((skill) => skill.modelInvocable);
  const description = `${SKILL_PURPOSE}\n${listing(offered)}`;
  return {
    definition: definitionOf({ name: SKILL_TOOL, description, input }),
    readOnly: true,
    asks: false,
    timeoutMs: CALL_TIMEOUT_MS,
    async call(given, { signal }): Promise<ToolOutput> {
      const { data, error } = input.safeParse(given);
      if (error) return { text: describeBadInput(SKILL_TOOL, error), isError: true };
      const skill = offered.find(({ name }) => name === skillNamedIn(data));
      const args = data.args?.trim() ?? "";
      const refusal = skill && skill.parts.length > 1 && (await refusalOf(args, options));
      if (refusal)
        return { text: `The skill runs commands on its arguments, and was not loaded. ${refusal}`, isError: true };
      if (skill) return { text: await loadSkill(skill, args, options, signal) };
      const names = offered.map(({ name }) => name).join(", ");
      return { text: `There is no skill named ${data.skill}. The skills are: ${names}.`, isError: true };
    },
  };
}

export function skillNamedIn(given: unknown): string | undefined {
  return input.safeParse(given).data?.skill.replace(/^\//, "");
}

function wordsOf(args: string): string[] {
  return (args.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) => word.replace(/^(["'])(.*)\1$/s, "$2"));
}

/** The user wrote the commands, but the model chooses the arguments, which must not name a file that it may not read. */
async function refusalOf(args: string, { cwd, policy }: SkillOptions): Promise<string | undefined> {
  if (!policy) return undefined;
  // Also the path in `--file=path` or `HEAD:path`.
  for (const word of new Set([args, ...wordsOf(args).flatMap((each) => [each, ...each.split(/[=:]/)])])) {
    const path = resolve(cwd, word);
    const verdict = statOf(path)?.isFile() && (await judge("Read", { kind: "read", path }, policy));
    if (verdict && !verdict.allowed) return verdict.reason;
  }
  return undefined;
}

/** It is sent with every request, so the more skills there are, the less is said of each. */
function listing(skills: Skill[]): string {
  const shown = skills.slice(0, MAX_LISTING_LENGTH / MIN_ENTRY_LENGTH);
  const length = Math.min(MAX_ENTRY_LENGTH, Math.floor(MAX_LISTING_LENGTH / shown.length));
  const lines = shown.map(({ name, argumentHint, description }) =>
    oneLine(`- ${name}${argumentHint && ` (${argumentHint})`}: ${description}`, length),
  );
  const hidden = skills.length - shown.length;
  if (hidden > 0) lines.push(`Call it with an empty name to see the other ${plural(hidden, "skill")}.`);
  return lines.join("\n");
}

/** Commands are found before arguments are put in, so no argument can become one. */
export async function loadSkill(
  skill: Skill,
  args: string,
  options: SkillOptions,
  signal: AbortSignal,
): Promise<string> {
  const words = wordsOf(args);
  const valueOf = (index?: string, position?: string, name = ""): string | undefined => {
    if (index) return words[Number(index)] ?? "";
    // `$5` with no such argument may well be a price, so it stays.
    if (position) return words[Number(position)];
    if (name === "ARGUMENTS") return args;
    return skill.argumentNames.includes(name) ? (words[skill.argumentNames.indexOf(name)] ?? "") : undefined;
  };
  let usesArguments = false;
  const substitute = (text: string, write: Write): string =>
    text.replace(PLACEHOLDER, (written, index?: string, position?: string, name?: string) => {
      const value = valueOf(index, position, name);
      usesArguments ||= value !== undefined;
      if (value === undefined) return written;
      // An empty argument is no word at all, as in `git log $ARGUMENTS`.
      return write(value, name === "ARGUMENTS" && options.splitsArguments ? words : [value].filter(Boolean));
    });

  const { root } = projectAt(options.cwd);
  const env = { ...options.env, ...skill.env, ARGUMENTS: args, CLAUDE_SKILL_DIR: skill.dir, CLAUDE_PROJECT_DIR: root };
  const parts: string[] = [];
  for (const [index, part] of skill.parts.entries()) {
    if (index % 2 === 0) parts.push(substitute(part, (value) => value));
    else {
      const { command, variables } = withVariables(commandIn(part), substitute);
      parts.push(await outputOf(command, { ...options, env: { ...env, ...variables } }, signal));
    }
  }
  if (args && !usesArguments) parts.push(`\n\nARGUMENTS: ${args}`);
  return instructionsOf(skill, parts.join(""), root);
}

/** Arguments reach a command as variables, whose values the shell never reads as code. */
function withVariables(
  written: string,
  substitute: (text: string, write: Write) => string,
): { command: string; variables: Record<string, string> } {
  const variables: Record<string, string> = {};
  const reference = (value: string): string => {
    const name = `BROOD_SKILL_ARG_${Object.keys(variables).length}`;
    variables[name] = value;
    return `\${${name}}`;
  };
  const command = written.replace(SHELL_PIECE, (piece) => {
    if (piece.startsWith("\\")) return piece;
    if (piece.startsWith('"')) return substitute(piece, reference);
    if (!piece.startsWith("'"))
      return substitute(piece, (_, words) => words.map((word) => `"${reference(word)}"`).join(" "));
    // Anything more in single quotes may be another program's code.
    return /^'\$\w+(\[\d+\])?'$/.test(piece) ? substitute(piece, (value) => `'"${reference(value)}"'`) : piece;
  });
  return { command, variables };
}

async function outputOf(command: string, options: SkillOptions, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const { cwd, env, policy, commandTimeoutMs = COMMAND_TIMEOUT_MS } = options;
  const screened = policy && (await new Screen(await shellEffects(command, cwd, policy.sandbox), policy).apply(env));
  const scope = new ProcessScope();
  const chunks: Buffer[] = [];
  let byteCount = 0;
  const output = (screened?.mask ?? new Mask([])).stream((chunk) => {
    if (byteCount < MAX_OUTPUT_BYTES) chunks.push(chunk);
    byteCount += chunk.length;
  });
  try {
    const shell = await startShell(scope, screened?.line ?? command, { cwd, env, onOutput: output.add });
    const code = await waitFor(shell.exited, commandTimeoutMs, signal);
    signal.throwIfAborted();
    await shell.isStillWriting();
    output.end();
    return [
      headBytes(Buffer.concat(chunks).toString(), MAX_OUTPUT_BYTES).trimEnd(),
      screened?.note,
      byteCount > MAX_OUTPUT_BYTES ? `[Cut at ${MAX_OUTPUT_BYTES} bytes]` : "",
      code === "timeout" ? `[Timed out after ${commandTimeoutMs} ms]` : code === 0 ? "" : `[Exit code ${code}]`,
    ]
      .filter(Boolean)
      .join("\n");
  } finally {
    await scope.close();
  }
}

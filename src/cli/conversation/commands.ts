import { UsageError } from "../../base/errors.js";
import { formatTokens, formatUsd, oneLine, plural } from "../../base/text.js";
import { findNamed } from "../../config/names.js";
import type { Job } from "../../index.js";
import { type Size, treeLines } from "../progress/frame.js";
import type { Line } from "../terminal/text.js";
import type { Dialogue } from "./dialogue.js";
import { limitsCommand } from "./limits-command.js";
import { toned } from "./rows.js";
import { modelCommand, permissionsCommand } from "./settings-commands.js";
import { diffCommand, showCommand, undoCommand } from "./work-commands.js";

const MAX_AGENT_ROWS = 60;
const NAME_WIDTH = 24;
/** One word after a slash. A path has more in it, and is a message. */
const COMMAND = /^\/([\p{L}\d?_:-]*)(?:\s+([^]*))?$/u;

export interface Context {
  dialogue: Dialogue;
  size: Size;
  leave(): void;
  /** Leaves the run for a new one. */
  startAfresh(): Promise<Line[]>;
}

interface Command {
  takes?: string;
  help: string;
  run(context: Context, text: string): Line[] | Promise<Line[]>;
}

const KEYS = {
  Enter: "send; in mid-turn, the message waits until the parent reads it",
  "Ctrl-J, Alt-Enter": "start a new line, as does \\ before Enter",
  "Up, Down": "go through what you have sent",
  "@PATH": "attach a file to the message",
  "!COMMAND": "run it in a shell; the parent reads its output with your next message",
  Tab: "complete a command or a path, or move between a question and your message",
  Escape: "interrupt the turn; children in the background go on",
  "Ctrl-C": "clear the line, or else interrupt, or else leave",
  "Ctrl-D": "leave, on an empty line",
};

function liveJob({ link }: Dialogue): Job {
  if (link.job) return link.job;
  throw new UsageError("The run is not at work. It starts with your next message.");
}

function agentLines({ dialogue, size }: Context): Line[] {
  const { board } = dialogue.progress;
  if (board.children.length === 0) return ["No child has been started."];
  const lines = treeLines(board, { ...size, rows: MAX_AGENT_ROWS }, performance.now());
  const command = `brood show ${dialogue.link.runId}`;
  return board.children.length < MAX_AGENT_ROWS ? lines : [...lines, toned(`\`${command}\` lists them all.`, "dim")];
}

function costLines({ dialogue: { progress, settings } }: Context): Line[] {
  const { root, children, tokens, costUsd } = progress.board;
  const row = (name: string, count: number, usd: number | null): string =>
    `  ${name.padEnd(14)}${formatTokens(count).padStart(7)} tokens  ${formatUsd(usd)}`;
  const theirs = costUsd === null || root.costUsd === null ? null : Math.max(0, costUsd - root.costUsd);
  const { contextTokens } = progress;
  return [
    row("Parent", root.tokens, root.costUsd),
    ...(children.length > 0 ? [row(plural(children.length, "child", "children"), tokens - root.tokens, theirs)] : []),
    toned(row("In all", tokens, costUsd) + (costUsd === null ? "" : ` of ${formatUsd(settings.maxBudgetUsd)}`), "bold"),
    ...(contextTokens ? [`The parent's context holds ${formatTokens(contextTokens)} tokens.`] : []),
  ];
}

async function compact({ dialogue }: Context): Promise<Line[]> {
  const when = dialogue.isInTurn ? "before its next request" : "now";
  await liveJob(dialogue).compact();
  return [`The parent's history is summarised ${when}.`];
}

async function stopChild({ dialogue }: Context, agent: string): Promise<Line[]> {
  if (["", "0", "#0", "root"].includes(agent))
    throw new UsageError("Name a child, as in: /stop 3. Escape interrupts the parent.");
  await liveJob(dialogue).stop(agent);
  return [`Stopped ${agent}, if it was still at work.`];
}

async function sendToChild({ dialogue }: Context, words: string): Promise<Line[]> {
  const [, agent, text] = /^(\S+)\s+([^]+)$/.exec(words) ?? [];
  if (!agent || !text) throw new UsageError("Name a child and give the message, as in: /send 3 Skip the tests");
  const { agent_id, had_ended } = await liveJob(dialogue).send(agent, text);
  const { label } = dialogue.progress.board.row(agent_id);
  return [had_ended ? `${label} had ended, and goes on with this.` : `${label} reads this before its next turn.`];
}

function helpLines({ dialogue }: Context): Line[] {
  const row = (name: string, help: string): Line => [`  ${name.padEnd(NAME_WIDTH)}`, { text: help, tone: "dim" }];
  return [
    ...[...COMMANDS].map(([name, { takes = "", help }]) => row(`/${name} ${takes}`, help)),
    ...dialogue.commands.map(({ name, takes, description }) => row(`/${name} ${takes} `, oneLine(description, 70))),
    "",
    ...Object.entries(KEYS).map(([name, help]) => row(name, help)),
  ];
}

function leave(context: Context): Line[] {
  context.leave();
  return [];
}

const COMMANDS = new Map<string, Command>([
  ["agents", { help: "show the children of this run", run: agentLines }],
  ["cost", { help: "show what has been spent", run: costLines }],
  ["compact", { help: "summarise the parent's history", run: compact }],
  [
    "limits",
    {
      takes: "[NAME VALUE]",
      help: "show the limits, or change one",
      run: ({ dialogue }, text) => limitsCommand(dialogue, text),
    },
  ],
  [
    "model",
    {
      takes: "[NAME]",
      help: "show the models, or change the parent's",
      run: ({ dialogue }, text) => modelCommand(dialogue, text),
    },
  ],
  [
    "permissions",
    {
      takes: "[CHANGE]",
      help: "show what is allowed, or give a mode or a rule",
      run: ({ dialogue }, text) => permissionsCommand(dialogue, text),
    },
  ],
  [
    "diff",
    {
      takes: "[N]",
      help: "show what the run, or child N, has changed",
      run: ({ dialogue }, text) => diffCommand(dialogue, text),
    },
  ],
  [
    "undo",
    {
      takes: "[all | N]",
      help: "take back the run's changes, or those of child N",
      run: ({ dialogue }, text) => undoCommand(dialogue, text),
    },
  ],
  [
    "show",
    {
      takes: "[N]",
      help: "show the run, or the transcript of child N",
      run: ({ dialogue }, text) => showCommand(dialogue, text),
    },
  ],
  ["clear", { help: "start a new run, with the same settings", run: (context) => context.startAfresh() }],
  ["stop", { takes: "N", help: "cancel child N", run: stopChild }],
  ["send", { takes: "N TEXT", help: "give child N a message", run: sendToChild }],
  ["help", { help: "show this", run: helpLines }],
  ["exit", { help: "leave; `brood resume` returns", run: leave }],
]);

/** Whether the conversation answers it. The run answers one of the user's own. */
export function isCommand(line: string, { commands }: Dialogue): boolean {
  const name = COMMAND.exec(line)?.[1];
  return name !== undefined && (COMMANDS.has(name) || !findNamed(commands, name));
}

/** All that can follow a slash, with the slash. */
export function commandNames({ commands }: Dialogue): string[] {
  return [...new Set([...COMMANDS.keys(), ...commands.map(({ name }) => name)])].map((name) => `/${name}`);
}

export async function runCommand(line: string, context: Context): Promise<Line[]> {
  const [, name = "", text = ""] = COMMAND.exec(line.trimEnd()) ?? [];
  const command = COMMANDS.get(name === "quit" ? "exit" : name);
  if (!command)
    throw new UsageError(`There is no command /${name}; /help lists them. To send it as a message, put a space first.`);
  if (text && !command.takes) throw new UsageError(`/${name} takes nothing after it.`);
  return command.run(context, text);
}

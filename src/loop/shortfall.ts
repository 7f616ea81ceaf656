// Whether an agent that has had its say has also done its job.
import { firstNames, oneLine, plural } from "../base/text.js";
import { isInside } from "../policy/paths.js";
import { resolvePath } from "../tools/files/paths.js";
import type { ToolUseBlock } from "../transcript/content.js";
import type { Agent, Ending } from "./agent.js";
import { inputHere } from "./moved.js";
import { notify, tell } from "./notices.js";
import { namesScratch } from "./scratch.js";

export const EDITING_TOOLS = ["Write", "Edit"];
const MAX_TODO_RETURNS = 3;
const NAMES_SHOWN = 5;
const MAX_REASON_CHARS = 300;
/** A tag, since a word such as "blocked" may be the very answer. */
const SAYS_BLOCKED = /^[ \t*_]*<blocked>([^]*?)(?:<\/blocked>|$(?![^]))/im;
const CODE_BLOCK = /^```[^]*?^```/gm;
/** A short reply whose last sentence says what the agent is about to do. */
const ANNOUNCES_WORK =
  /^(?=[^]{0,200}$)(?:[^]*[.!]\s+)?(?:(?:next|now),? (?:I['’]ll|I will|let me)|I(?:['’]ll| will) now|let me (?!know))\b(?:[^.!?]|\.\S)*[.:…]*$/i;

/** The file that a Write or an Edit is for. */
export function editedPath(agent: Agent, { name, input }: Pick<ToolUseBlock, "name" | "input">): string | undefined {
  if (!EDITING_TOOLS.includes(name)) return undefined;
  const path = (inputHere(agent, name, input) as { file_path?: unknown } | null)?.file_path;
  return typeof path === "string" && !path.includes("\0") ? resolvePath(path, agent.policy.cwd) : undefined;
}

export function isInProject({ policy }: Agent, path: string): boolean {
  const { cwd, addedDirs, copy } = policy;
  const folders = [cwd, ...addedDirs, ...(copy ? [copy.root, copy.mainRoot] : [])];
  return folders.some((folder) => isInside(folder, path)) && !namesScratch(policy, path);
}

function statedBlocker({ transcript }: Agent): string | undefined {
  const why = SAYS_BLOCKED.exec((transcript.state.reply?.text ?? "").replace(CODE_BLOCK, ""))?.[1];
  return why === undefined
    ? undefined
    : `It says that it is blocked: ${oneLine(why, MAX_REASON_CHARS) || "see its report."}`;
}

function deniedEdits({ transcript }: Agent): string | undefined {
  const { counters, activity } = transcript.state;
  // A command that it was allowed to run may have made the change after all.
  const isUnchanged = [...counters.edits.denied].some((path) => !activity.filesChanged.has(path));
  return isUnchanged && !counters.edits.anyAllowed
    ? "Every Write and Edit that it tried in the project was denied."
    : undefined;
}

function blockerOf(agent: Agent): string | undefined {
  return statedBlocker(agent) ?? deniedEdits(agent);
}

/** Tells an agent that has stopped half way to go on, if it still can. Whether it was told. */
export function urgeOn(agent: Agent): boolean {
  const { counters, activity, reply } = agent.transcript.state;
  if (agent.setup.inConversation || blockerOf(agent)) return false;
  if (activity.openTodos.length > 0) {
    if (counters.sentBack.todos >= MAX_TODO_RETURNS) return false;
    const advice =
      "Do them now, and keep the list true with TodoWrite: mark what is done, and drop what is no longer needed. If you cannot go on, say why inside <blocked></blocked>. Then end with your whole report.";
    tell(agent, `You ended your reply with these todos open:\n${todoLines(activity.openTodos)}\n${advice}`, {
      sentBackBy: "todos",
    });
    return true;
  }
  // With no call behind it, such a sentence is more likely the answer than a plan.
  if (counters.turns < 2 || counters.notices.has("announced_work") || !ANNOUNCES_WORK.test(reply?.text.trim() ?? ""))
    return false;
  notify(agent, "announced_work");
  return true;
}

/** How an agent ends that is blocked, or has stopped half way. In a conversation the person decides what comes next. */
export function shortfallOf(agent: Agent, report: string): Ending | undefined {
  if (agent.setup.inConversation) return undefined;
  const blocker = blockerOf(agent);
  if (blocker) return { status: "failed", cause: "blocked", error: blocker, report };
  const { openTodos } = agent.transcript.state.activity;
  if (openTodos.length === 0) return undefined;
  const names = firstNames(
    openTodos.map((todo) => oneLine(todo, 80)),
    NAMES_SHOWN,
  );
  const error = `It left ${plural(openTodos.length, "todo")} open, though it was asked to go on: ${names}`;
  return { status: "failed", cause: "open_todos", error, report };
}

export function todoLines(todos: readonly string[]): string {
  return todos.map((todo) => `- ${oneLine(todo, MAX_REASON_CHARS)}`).join("\n");
}

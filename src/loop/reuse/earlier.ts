// What an earlier child's transcript says of it, before any of its calls is made again.
import { type Rewrite, rewriting } from "../../base/rewrite-paths.js";
import { oneLine } from "../../base/text.js";
import { READING_TOOLS } from "../../tools/builtin.js";
import type { AgentRecord, AgentRecordOf } from "../../transcript/agent-records.js";
import { readAgentRecords } from "../../transcript/agent-transcript.js";
import type { ToolDefinition } from "../../transcript/content.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Agent, AgentSetup } from "../agent.js";

/** The lines of an agent's `<environment>` that tell of the day and the machine, and not of the job. */
const CIRCUMSTANCE =
  /^(Date: |Platform: |Scratch folder|Stay on this branch\.|The copy has one commit|You are on another machine)/;
const CALL_CHARS = 80;

/** An agent that has ended, in this run or another. */
export interface Earlier {
  runDir: string;
  name: string;
  records: readonly AgentRecord[];
}

/** Nothing unless its transcript is whole. */
export function readEarlier(runDir: string, name: string): Earlier | undefined {
  const records = [...readAgentRecords(runPaths.transcript(runDir, name), () => undefined)];
  const isWhole = records.every(({ n }, index) => n === index + 1) && records.at(-1)?.type === "end";
  return isWhole && promptIn(records) ? { runDir, name, records } : undefined;
}

/** Paths in the agent's `folder` are given from there. */
export function describeCall({ name, summary }: AgentRecordOf<"tool_start">, folder: string | undefined): string {
  return oneLine(`${name} ${folder ? summary.replaceAll(`${folder}/`, "") : summary}`, CALL_CHARS);
}

export function isReplayable({ name, repeatable }: Pick<AgentRecordOf<"tool_start">, "name" | "repeatable">): boolean {
  return repeatable && READING_TOOLS.has(name);
}

function obstacleIn(record: AgentRecord, folder: string | undefined): string | false {
  switch (record.type) {
    case "fork":
      return "its history was forked from another";
    case "user":
      if (record.sentBackBy === "hook" || record.sentBackBy === "merge") return "its report was sent back";
      return (record.kind === "message" || record.kind === "reports") && "it was steered";
    case "tool_start":
      return !isReplayable(record) && `its call cannot be replayed: ${describeCall(record, folder)}`;
    case "tool_result":
      return record.denied?.byUser === true && "one of its calls was refused by the user";
    default:
      return false;
  }
}

/** Why its calls alone do not show that it would say the same again. */
export function obstacleTo({ records }: Earlier): string | undefined {
  const folder = promptIn(records)?.folder;
  return records.map((record) => obstacleIn(record, folder)).find(Boolean) || undefined;
}

/** `isKnown` leaves out the tools that a dry run cannot know of. */
export function changeOfSetup(
  { records }: Earlier,
  setup: AgentSetup,
  isKnown: (tool: ToolDefinition) => boolean,
): string | undefined {
  const header = records[0] as AgentRecordOf<"agent">;
  const replies = records.filter((record) => record.type === "reply");
  const other = replies.find(({ model }) => model !== setup.model.id);
  if (other) return `its model was ${other.model}`;
  if (header.effort !== setup.effort) return "its effort has changed";
  if (JSON.stringify(header.tools.filter(isKnown)) !== JSON.stringify(setup.tools.filter(isKnown)))
    return "its tools have changed";
  if (header.system !== setup.system) return "its system prompt has changed, which also holds the permission rules";
  // The last turn that the limit allows begins with a notice.
  return replies.length >= Math.max(2, setup.maxTurns) ? "it took more turns than --max-turns allows" : undefined;
}

/** Turns brood's own paths, as they were for the earlier agent in `folder`, into those of `agent`. */
export function pathsFor(
  { setup, assignment, policy }: Agent,
  { runDir, name }: Earlier,
  folder: string | undefined,
  outputs: ReadonlyMap<string, string> = new Map(),
): Rewrite {
  const root = policy.copy?.root ?? policy.cwd;
  const inRoot = policy.cwd.slice(root.length);
  const counterparts = new Map([
    [runDir, setup.runDir],
    [runPaths.scratch(runDir, name), runPaths.scratch(setup.runDir, assignment.name)],
    ...outputs,
  ]);
  if (folder !== undefined) counterparts.set(folder, policy.cwd);
  if (folder?.endsWith(inRoot)) counterparts.set(folder.slice(0, folder.length - inRoot.length), root);
  return rewriting(counterparts);
}

/** Where the blocks are cut depends on the agent's siblings, and tells the model nothing. */
function wordsOf({ content }: AgentRecordOf<"user">): string {
  const ofTheJob = (environment: string): string[] =>
    environment.split(/\n|<\/environment>/).filter((line) => line && !CIRCUMSTANCE.test(line));
  return content.flatMap(({ text }) => (text.startsWith("<environment>") ? ofTheJob(text) : text)).join("");
}

export function promptIn(records: Iterable<AgentRecord>): AgentRecordOf<"user"> | undefined {
  for (const record of records) if (record.type === "user" && record.kind === "prompt") return record;
  return undefined;
}

/** `now` is the first message of `agent`. */
export function changeOfPrompt(agent: Agent, earlier: Earlier, now: AgentRecordOf<"user">): string | undefined {
  const then = promptIn(earlier.records) as AgentRecordOf<"user">;
  if (wordsOf(pathsFor(agent, earlier, then.folder)(then)) === wordsOf(now)) return undefined;
  return then.seen?.version === now.seen?.version
    ? "its first message has changed, which also holds the instruction files and the schema"
    : "its file has changed";
}

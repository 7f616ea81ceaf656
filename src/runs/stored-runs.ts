import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { messageOf, UsageError } from "../base/errors.js";
import { labelOf } from "../base/item.js";
import { firstNames, plural } from "../base/text.js";
import { AgentNode, Batch } from "../transcript/agent-node.js";
import { type AgentRecord, agentRecordSchema } from "../transcript/agent-records.js";
import { resultText, textOf } from "../transcript/block-text.js";
import { type Cursor, FORMAT, ignore, type ReadOptions, readRecords, type Warn } from "../transcript/jsonl.js";
import { missingRecords, readRunRecords } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import { ROOT_ID, type RunRecord, type RunRecordOf, runRecordSchema } from "../transcript/run-records.js";
import { RunState } from "../transcript/run-state.js";
import { type SentMessage, unreadMessages } from "./messages.js";
import type { AgentResult } from "./agent-result.js";
import { buildResult, type RunResult } from "./result.js";
import { isRunLive } from "./run-lock.js";
import { type OpenedWorkflow, workflowOf } from "./workflows.js";

const CANDIDATES_SHOWN = 8;
const LOST = "(lost to damage)";

export interface StoreOptions {
  /** The folder that holds `runs/`. The default is `$BROOD_HOME`, or `~/.brood`. */
  home?: string;
  /** The folder whose newest run is `last`. The default is the current one. */
  cwd?: string;
}

export function resolveHome(home: string | undefined): string {
  return resolve(home ?? (process.env.BROOD_HOME || join(homedir(), ".brood")));
}

/** The folders of the runs whose ids start with `prefix`. */
export function runDirs(home: string | undefined, prefix = ""): string[] {
  const folder = runPaths.runs(resolveHome(home));
  if (!existsSync(folder)) return [];
  const runs = realpathSync(folder);
  const ids = readdirSync(runs).filter((id) => id.startsWith(prefix));
  return ids.map((id) => join(runs, id)).filter((dir) => existsSync(runPaths.journal(dir)));
}

/** Newest first. A run that cannot be read is left out, and named through `warn`. */
export function headersOf(dirs: readonly string[], warn: Warn): { dir: string; header: RunRecordOf<"run"> }[] {
  const found = dirs.flatMap((dir) => {
    try {
      const [first] = readRunRecords(dir, warn);
      return first ? [{ dir, header: first.type === "run" ? first : { ...standInHeader(dir), at: first.at } }] : [];
    } catch (error) {
      warn(messageOf(error));
      return [];
    }
  });
  return found.sort((a, b) => b.header.at - a.header.at);
}

/** In every folder, newest first. */
export function runsNamed(name: string, home: string | undefined): ReturnType<typeof headersOf> {
  return headersOf(runDirs(home), ignore).filter(({ header }) => header.name === name.normalize());
}

/** The folder of the run that `reference` names: an id, a name, the start of an id, or `last`. */
export function findRun(reference: string, { home, cwd }: StoreOptions): string {
  const folder = existsSync(cwd ?? ".") ? realpathSync(cwd ?? ".") : cwd;
  if (reference === "last") {
    const newest = headersOf(runDirs(home), ignore).find(
      ({ header }) => header.startedIn === folder || header.cwd === folder,
    );
    if (newest) return newest.dir;
    throw new UsageError(`No run was started in ${folder}. \`brood runs\` lists the runs of every folder.`);
  }
  const byId = reference === "" ? [] : runDirs(home, reference);
  // A whole id needs no look into any run.
  const named = byId.some((dir) => basename(dir) === reference) ? [] : runsNamed(reference, home);
  const here =
    named.find(({ header }) => header.cwd === folder) ?? named.find(({ header }) => header.startedIn === folder);
  if (here) return here.dir;
  const matches = named.length > 0 ? named.map(({ dir }) => dir) : byId;
  if (matches.length === 1) return matches[0] as string;
  if (matches.length > 1)
    throw new UsageError(
      `"${reference}" could be any of these runs: ${firstNames(
        matches.map((dir) => basename(dir)),
        CANDIDATES_SHOWN,
      )}.`,
    );
  if (/^(\d+|root)$/.test(reference))
    throw new UsageError(`"${reference}" names an agent. Name its run first, as in: last ${reference}`);
  const newest = headersOf(runDirs(home), ignore).map(({ header }) => header.id);
  throw new UsageError(
    `No run starts with "${reference}", or has that name. ${newest.length ? `The newest are ${firstNames(newest, CANDIDATES_SHOWN)}.` : `There are none in ${resolveHome(home)}.`}`,
  );
}

/** The agent that `reference` names: an id, a child's number, an item, or the start of an id. */
export function findAgent(state: RunState, name: string | number): AgentNode {
  const reference = String(name);
  const nodes = [...state.agents.values()];
  const tests: ((node: AgentNode) => boolean)[] = [
    ({ id }) => id === reference,
    ({ number }) => String(number) === reference.replace(/^#/, ""),
    ({ item }) => item !== undefined && (item === reference || labelOf(item) === reference),
    ({ id }) => reference !== "" && id.startsWith(reference),
  ];
  const matches = tests.map((test) => nodes.filter(test)).find((found) => found.length > 0) ?? [];
  if (matches.length === 1) return matches[0] as AgentNode;
  const label = ({ number, id, item, spawn }: AgentNode): string =>
    spawn ? `${number} (${id}, ${labelOf(item ?? spawn.description)})` : id;
  if (matches.length > 1)
    throw new UsageError(
      `"${reference}" could be any of these agents: ${firstNames(matches.map(label), CANDIDATES_SHOWN)}.`,
    );
  throw new UsageError(
    `Run ${state.header.id} has no agent "${reference}". It has ${firstNames(nodes.map(label), CANDIDATES_SHOWN)}.`,
  );
}

export function nameOfAttempt(node: AgentNode, attempt = node.attempt): string {
  if (Number.isInteger(attempt) && attempt >= 1 && attempt <= node.attempt) return node.nameOf(attempt);
  throw new UsageError(`That agent has had ${plural(node.attempt, "attempt")}, so there is no attempt ${attempt}.`);
}

function standInHeader(dir: string): RunRecordOf<"run"> {
  const kind = existsSync(runPaths.transcript(dir, ROOT_ID)) ? "run" : "map";
  const origin = { id: basename(dir), prompt: LOST, cwd: LOST, startedIn: LOST, forkedFrom: [] };
  const session = {
    options: {},
    asked: {},
    model: LOST,
    childModel: LOST,
    models: {},
    tools: [],
    hasHooksInCode: false,
  };
  return { n: 1, at: statSync(dir).mtimeMs, type: "run", format: FORMAT, kind, ...origin, ...session };
}

/** The agent with that id, or a stand-in for one whose `spawn` line is damaged. */
export function adopt(state: RunState, id: string): AgentNode {
  const known = state.agents.get(id);
  if (known) return known;
  const call = { key: id, parentId: ROOT_ID, description: LOST, prompt: LOST, agentType: LOST, background: false };
  const spawn = { n: 0, at: 0, type: "spawn" as const, ...call };
  const node = new AgentNode(id, state.agents.size, new Batch(id, state.root, false), spawn);
  state.agents.set(id, node);
  return node;
}

/** A replay for looking only. Where a damaged line started the run or an agent, it makes up enough to show the rest. */
export function replayIntact(dir: string, warn: Warn, options?: ReadOptions): RunState {
  let state: RunState | undefined;
  const orphaned: (RunRecord & { agentId: string })[] = [];
  for (const record of readRecords(runPaths.journal(dir), runRecordSchema, warn, options)) {
    state ??= new RunState(record.type === "run" ? record : { ...standInHeader(dir), at: record.at });
    if ("agentId" in record && !state.agents.has(record.agentId)) orphaned.push(record);
    else state.apply(record);
  }
  state ??= new RunState(standInHeader(dir));
  // These come last, so that every other agent has the number by which `redo` knows it.
  for (const record of orphaned) {
    adopt(state, record.agentId);
    state.apply(record);
  }
  return state;
}

/** `cursor` is left where the journal ends for now. */
export async function readRun(dir: string, warn: Warn, cursor?: Cursor): Promise<{ state: RunState; live: boolean }> {
  const live = await isRunLive(dir);
  const state = replayIntact(dir, warn, { cursor, isGrowing: live });
  for (const draft of missingRecords(state, dir, live ? ignore : warn)) {
    const node = draft.type === "agent_end" ? state.agents.get(draft.agentId) : undefined;
    // In a live run nobody was cut off: the transcript only tells how far the agent has got.
    if (live && node && draft.type === "agent_end") node.outcome = draft.outcome;
    // A follower is yet to read the journal's own record of it.
    else if (!(live && cursor)) state.apply({ n: 0, at: 0, ...draft });
  }
  return { state, live };
}

/** A child's report in the words that its parent got, and the record of the parent's transcript that holds it. */
export interface Told {
  record: number;
  text: string;
}

function* toldOf(dir: string, { id, parent }: AgentNode, warn: Warn): Generator<Told> {
  if (!parent) return;
  const report = new RegExp(`^<report id="${id}".*(?:/>$|>\\n[^]*?</report>)`, "m");
  const only = (line: string): boolean => line.includes(id);
  for (const record of readRecords(runPaths.transcript(dir, parent.name), agentRecordSchema, warn, { only })) {
    const said =
      record.type === "tool_result" && /^(Task|Workflow)/.test(record.name)
        ? resultText(record.content[0])
        : record.type === "user" && record.kind === "reports" && textOf(record.content);
    const text = said && report.exec(said)?.[0];
    if (text) yield { record: record.n, text };
  }
}

/** A run as it stands on disk. Opening one changes nothing, and works while it is live. */
export interface OpenedRun {
  id: string;
  dir: string;
  prompt: string;
  cwd: string;
  startedAt: Date;
  result: RunResult;
  /** Damaged lines met so far. Reading a transcript may add more. */
  warnings: string[];
  /** By id, the start of one, number or item. */
  agent(reference: string | number): AgentResult;
  /** That agent's records, read as they are asked for. The default is its latest attempt. */
  transcript(reference: string | number, attempt?: number): Iterable<AgentRecord>;
  /** Its script and log, if that agent is a workflow. */
  workflow(reference: string | number): OpenedWorkflow | undefined;
  /** The messages that it has been sent and has not read. */
  unread(reference: string | number): SentMessage[];
  /** What that agent's parent was told, each time that it ended. */
  told(reference: string | number): Told[];
}

export async function openRun(reference: string, options: StoreOptions = {}): Promise<OpenedRun> {
  const dir = findRun(reference, options);
  const warnings: string[] = [];
  const warn: Warn = (message) => {
    if (!warnings.includes(message)) warnings.push(message);
  };
  const { state, live } = await readRun(dir, warn);
  const result = buildResult(state, dir, live);
  const { id, prompt, cwd, at } = state.header;
  return {
    id,
    dir,
    prompt,
    cwd,
    startedAt: new Date(at),
    result,
    warnings,
    agent: (agent) => result.agents[findAgent(state, agent).number] as AgentResult,
    transcript(agent, attempt) {
      const path = runPaths.transcript(dir, nameOfAttempt(findAgent(state, agent), attempt));
      return readRecords(path, agentRecordSchema, warn, { isGrowing: live });
    },
    workflow: (agent) => workflowOf(state, findAgent(state, agent)),
    unread: (agent) => unreadMessages(findAgent(state, agent)),
    told: (agent) => [...toldOf(dir, findAgent(state, agent), ignore)],
  };
}

// An agent on a queue changes folders between two calls. Its history stays as it was sent, so its paths are read anew.
import { existsSync } from "node:fs";
import { type Rewrite, rewriting } from "../base/rewrite-paths.js";
import { isInside } from "../policy/paths.js";
import { shellWord } from "../policy/verdict.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent } from "./agent.js";

const WORKERS_FOLDER =
  /^.*\/workers\/\d+\/(projects\/\w+\/(?:copies\/\d+|slots\/\d+\/[^/]+)|seats\/\w+\/workspace)(?=\/|$)/;
const WORKERS_OUTPUT = /^\/.*\/workers\/\d+\/seats\/\w+\/outputs\/(?:\w+\/)?(\w[\w.+-]*)((?<=-scratch)\/.*)?$/;

type Move = [from: string, to: string];

function rootOf({ policy }: Agent): string {
  return policy.copy?.root ?? policy.cwd;
}

/** The folder that its open calls were made in, and the one that has taken its place. Nothing if it has not moved. */
function moveOf(agent: Agent): Move | undefined {
  const { cwd, copy, ceiling } = agent.policy;
  const { folder, hasPrompt } = agent.transcript.state;
  if (folder === cwd || folder === undefined || !hasPrompt) return undefined;
  // A folder that the user chose in place of another is no copy of it.
  if (!copy && !ceiling && !WORKERS_FOLDER.test(folder)) return undefined;
  const prefix = cwd.slice(rootOf(agent).length);
  return folder.endsWith(prefix) ? [folder.slice(0, folder.length - prefix.length), rootOf(agent)] : [folder, cwd];
}

/** A saved output, or a scratch folder, has the same name on every machine. */
function outputHere({ setup, assignment }: Agent, path: string): string {
  const [, name, inner = ""] = WORKERS_OUTPUT.exec(path) ?? [];
  const here = name && runPaths.output(setup.runDir, name, assignment.headId);
  return here && existsSync(here) ? here + inner : path;
}

/** Only the start of a path or a glob names a folder. Further on, `/app` is any folder of that name. */
function pathHere(agent: Agent, move: Move | undefined, given: string): string {
  const { standsFor } = agent.assignment;
  const path = outputHere(agent, given);
  // The agent's own folders may lie inside the others, so the longest decides.
  const counterparts = [rootOf(agent), agent.setup.runDir].map((folder): Move => [folder, folder]);
  if (move) counterparts.push(move);
  if (standsFor !== undefined) counterparts.push([standsFor, rootOf(agent)]);
  const [match] = counterparts.filter(([from]) => isInside(from, path)).sort(([a], [b]) => b.length - a.length);
  return match ? match[1] + path.slice(match[0].length) : path;
}

function rewritingFor(move: Move): Rewrite {
  return rewriting(new Map([move, [move[1], move[1]]]));
}

/** A path with a space, say, would make it another command. Then the old path stays, for the rules to judge. */
function commandHere(agent: Agent, move: Move | undefined, command: string): string {
  const withOutputs = command.replace(/[^\s"'<>=;|&()]+/g, (word) => {
    const here = outputHere(agent, word);
    return shellWord(here) === here ? here : word;
  });
  return move && shellWord(move[1]) === move[1] ? rewritingFor(move)(withOutputs) : withOutputs;
}

/** A call's input, with the paths that it means here. What it writes or searches for stays as it is. */
export function inputHere(agent: Agent, toolName: string, input: unknown): unknown {
  const move = moveOf(agent);
  const meetsWorkers = agent.policy.ceiling !== undefined || agent.assignment.parentId === null;
  if (!(move || meetsWorkers || agent.assignment.standsFor) || typeof input !== "object" || input === null)
    return input;
  if (agent.setup.hostedTools.has(toolName)) return move ? rewritingFor(move)(input) : input;
  const here = (key: string, value: string): string => {
    if (key === "command") return commandHere(agent, move, value);
    const isPath = key === "file_path" || key === "path" || (key === "pattern" && toolName === "Glob");
    return isPath ? pathHere(agent, move, value) : value;
  };
  return Object.fromEntries(
    Object.entries(input).map(([key, value]) => [key, typeof value === "string" ? here(key, value) : value]),
  );
}

/** The same for one call in every folder that the agent may come to, so that an answer still fits it. */
export function inputAnywhere(agent: Agent, input: unknown): unknown {
  const folders = [rootOf(agent), ...(moveOf(agent) ?? [])].map((folder) => [folder, "\0folder"] as const);
  return rewriting(new Map([...folders, [runPaths.outputs(agent.setup.runDir), "\0outputs"]]))(input);
}

/** What it has read in earlier folders counts here too, as long as the content is the same. */
export function carryOverReads(agent: Agent): void {
  const { seen } = agent.transcript.state;
  const move = moveOf(agent);
  if (!move && !agent.policy.ceiling) return;
  for (const [path, file] of Array.from(seen)) {
    const here = WORKERS_FOLDER.test(path)
      ? path.replace(WORKERS_FOLDER, () => rootOf(agent))
      : move && pathHere(agent, move, path);
    seen.set(here ?? path, file);
  }
}

// An agent on a queue changes folders between two calls. Its history stays as it was sent, so its paths are read anew.
import { existsSync } from "node:fs";
import { rewriting } from "../base/rewrite-paths.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent } from "./agent.js";

const WORKERS_FOLDER = /^.*\/workers\/\d+\/(projects\/\w+\/copies\/\d+|seats\/\w+\/workspace)(?=\/|$)/;
const WORKERS_OUTPUT = /^\/.*\/workers\/\d+\/seats\/\w+\/outputs\/(?:\w+\/)?([\w.+-]+)$/;

function rootOf({ policy }: Agent): string {
  return policy.copy?.root ?? policy.cwd;
}

/** The folder that its open calls were made in, and the one that has taken its place. Nothing if it has not moved. */
function moveOf(agent: Agent): [from: string, to: string] | undefined {
  const { cwd, copy, ceiling } = agent.policy;
  const { folder, hasPrompt } = agent.transcript.state;
  if (folder === cwd || folder === undefined || !hasPrompt) return undefined;
  // A folder that the user chose in place of another is no copy of it.
  if (!copy && !ceiling && !WORKERS_FOLDER.test(folder)) return undefined;
  const prefix = cwd.slice(rootOf(agent).length);
  return folder.endsWith(prefix) ? [folder.slice(0, folder.length - prefix.length), rootOf(agent)] : [folder, cwd];
}

/** A saved output has the same name on every machine. */
function outputHere({ setup, assignment }: Agent, path: string): string {
  const name = WORKERS_OUTPUT.exec(path)?.[1];
  const here = name && runPaths.output(setup.runDir, name, assignment.headId);
  return here && existsSync(here) ? here : path;
}

function pathHere(agent: Agent, path: string): string {
  const { standsFor } = agent.assignment;
  if (standsFor === undefined) return outputHere(agent, path);
  // The worker's own folders may lie inside the one that it mirrors.
  const kept = [rootOf(agent), agent.setup.runDir].map((folder) => [folder, folder] as const);
  return rewriting(new Map([[standsFor, rootOf(agent)], ...kept]))(outputHere(agent, path));
}

/** A call's input, with the paths that it means here. What it writes or searches for stays as it is. */
export function inputHere(agent: Agent, toolName: string, input: unknown): unknown {
  const move = moveOf(agent);
  const meetsWorkers = agent.policy.ceiling !== undefined || agent.assignment.parentId === null;
  if (!(move || meetsWorkers) || typeof input !== "object" || input === null) return input;
  const moved = move ? rewriting(new Map([move, [move[1], move[1]]])) : <Value>(value: Value): Value => value;
  if (agent.setup.hostedTools.has(toolName)) return moved(input);
  const here = (key: string, value: string): string => {
    if (key === "command") return moved(value.replace(/[^\s"'<=]+/g, (word) => outputHere(agent, word)));
    const isPath = key === "file_path" || key === "path" || (key === "pattern" && toolName === "Glob");
    return isPath ? pathHere(agent, moved(value)) : value;
  };
  const entries = Object.entries(input);
  if (entries.every(([key, value]) => typeof value !== "string" || here(key, value) === value)) return input;
  return Object.fromEntries(entries.map(([key, value]) => [key, typeof value === "string" ? here(key, value) : value]));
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
  const moved = move && rewriting(new Map([move]));
  for (const [path, version] of Array.from(seen)) {
    const here = WORKERS_FOLDER.test(path) ? path.replace(WORKERS_FOLDER, () => rootOf(agent)) : moved?.(path);
    seen.set(here ?? path, version);
  }
}

import type { SettingsInput } from "../config/options.js";
import type { AgentSetup } from "../loop/agent.js";
import type { ModelInfo } from "../model/catalog.js";
import type { Plan } from "../orchestrator/setup/plan.js";
import { policyOf } from "../orchestrator/setup/session.js";
import type { Ceiling, Policy, Rule } from "../policy/access.js";
import { judgeByCeiling } from "../policy/judge.js";
import { isGranted, rulesFor } from "../policy/rules.js";
import { checkSandbox, sandboxCommand, withSecrets } from "../policy/sandbox.js";
import type { RunsPolicy } from "../worker/queue/messages.js";

/** Where a seat's agents and commands work on this machine. */
export interface WorkFolders {
  root: string;
  cwd: string;
  /** What stands for `root` in a run's rules. */
  mainRoot: string | undefined;
  savedDirs: string[];
  /** Keeps an attempt of a suite from the others. */
  secrecy?: { deny: Rule[]; hiddenPaths: string[] };
}

/** Settings files only tighten: what someone allows their own runs is not thereby allowed to whoever writes to a queue. */
export function ceilingOf(plan: Plan, given: SettingsInput): Ceiling {
  const { files, settings } = plan;
  const own = policyOf({ ...plan, files: { ...files, skills: [], rules: { ...files.rules, allow: [] } } });
  const bypasses = own.mode === "bypassPermissions" && given.permissionMode === own.mode;
  const policy: Policy = {
    ...own,
    // A job's folder is a copy, and the run decides what becomes of edits to it.
    mode: bypasses || own.mode === "plan" ? own.mode : "acceptEdits",
    allow: settings.allow.length > 0 ? own.allow : [],
    checks: [],
    disposable: true,
    addedDirs: plan.asked.addDir as string[],
  };
  const isAllowed = given.sandbox || isGranted("Bash", policy) || rulesFor(policy.allow, "Bash").length > 0;
  const commands = policy.sandbox ? "sandboxed" : isGranted("Bash", policy) ? "all" : "listed";
  return { policy, commands: isAllowed ? commands : "none" };
}

/** The worker's own rules, in a seat's folder. */
function ceilingIn({ policy, ...rest }: Ceiling, { root, cwd, savedDirs, secrecy }: WorkFolders): Ceiling {
  const deny = [...policy.deny, ...(secrecy?.deny ?? [])];
  return { ...rest, policy: { ...policy, cwd, addedDirs: [root, ...policy.addedDirs], savedDirs, deny } };
}

/** The run's rules under the worker's. Every folder that it opens is the worker's choice. */
export function policyIn(grounds: WorkFolders, runs: RunsPolicy, ofWorker: Ceiling): Policy {
  const { root, cwd, mainRoot, savedDirs, secrecy } = grounds;
  const { mode, allow, ask, deny, checks, scopes, readOnly, sandbox, sandboxAsks } = runs;
  const ceiling = ceilingIn(ofWorker, grounds);
  return {
    mode,
    allow,
    ask,
    // Searches leave out what these name.
    deny: [...deny, ...ceiling.policy.deny],
    checks,
    scopes,
    sandboxAsks,
    disposable: true,
    readOnly,
    sandbox,
    cwd,
    addedDirs: ofWorker.policy.addedDirs,
    savedDirs,
    hiddenPaths: secrecy?.hiddenPaths,
    copy: mainRoot === undefined ? undefined : { root, mainRoot },
    ceiling,
  };
}

/** Throws unless the worker may run a job's set-up or check. Gives what puts it in the sandbox, if it goes there. */
export async function admitCommand(
  command: string,
  grounds: WorkFolders,
  ofWorker: Ceiling,
  wantsSandbox = false,
): Promise<((command: string) => string) | undefined> {
  const ceiling = ceilingIn(ofWorker, grounds);
  const refusal = await judgeByCeiling({ toolName: "Bash", access: { kind: "shell", command }, input: {} }, ceiling);
  if (refusal) throw new Error(`it may not run \`${command}\`. ${refusal.reason}`);
  if (!wantsSandbox && !ceiling.policy.sandbox) return undefined;
  return (line) => sandboxCommand(line, { ...withSecrets(ceiling.policy), hiddenPaths: grounds.secrecy?.hiddenPaths });
}

let sandboxWorks: Promise<void> | undefined;

export async function requireSandbox(): Promise<void> {
  sandboxWorks ??= checkSandbox();
  await sandboxWorks;
}

/** A setup, held to the limits that the worker was given. */
export function withinLimits(
  setup: Pick<AgentSetup, "model" | "smallModel" | "maxTurns">,
  { files, asked, settings }: Plan,
): typeof setup {
  const limit = (name: "maxTurns" | "maxOutputTokens" | "contextWindow"): number =>
    (asked[name] ?? files.options[name] ?? files.managed[name]) === undefined ? Infinity : (settings[name] as number);
  const held = (model: ModelInfo): ModelInfo => ({
    ...model,
    window: Math.min(model.window, limit("contextWindow")),
    maxOutputTokens: Math.min(model.maxOutputTokens, limit("maxOutputTokens")),
  });
  return {
    model: held(setup.model),
    smallModel: held(setup.smallModel),
    maxTurns: Math.min(setup.maxTurns, limit("maxTurns")),
  };
}

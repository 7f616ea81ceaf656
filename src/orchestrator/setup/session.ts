import { mkdir } from "node:fs/promises";
import { delimiter } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import { flagOf } from "../../config/options.js";
import { passwordsIn } from "../../config/queue-url.js";
import { type RuleSource, UntrustedError } from "../../config/user-files.js";
import { redactSecrets } from "../../model/connection.js";
import { providerOf } from "../../model/providers.js";
import type { Policy } from "../../policy/access.js";
import { parseRules } from "../../policy/rules.js";
import { checkSandbox } from "../../policy/sandbox.js";
import { shellEnvironment } from "../../process/environment.js";
import { BUILTIN_TOOLS } from "../../tools/builtin.js";
import { hostCustomTool } from "../../tools/custom.js";
import { compileSchema } from "../../tools/json-schema.js";
import { SKILL_TOOL, skillTool } from "../../tools/skill.js";
import type { HostedTool } from "../../tools/tool.js";
import type { Warn } from "../../transcript/jsonl.js";
import { kindOf } from "../../transcript/kinds.js";
import type { RunRecordOf } from "../../transcript/run-records.js";
import type { RunState } from "../../transcript/run-state.js";
import type { QueueServer } from "../../worker/queue/server.js";
import { type AgentType, agentTypesOf, checkedTools } from "./agent-types.js";
import { openBudgets } from "./budgets.js";
import type { Lifetime } from "./lifetime.js";
import { Models } from "./models.js";
import { type Plan, planRun } from "./plan.js";
import { RunHooks } from "./run-hooks.js";
import type { CommonOptions } from "./run-options.js";

/** All that one process brings to a run. Making it spends nothing, and refuses whatever can be known to be wrong. */
export interface Session {
  plan: Plan;
  models: Models;
  /** For every subprocess. It holds no model key. */
  env: Record<string, string>;
  /** Without the run's own folders, which may not exist yet. */
  policy: Policy;
  hostedTools: ReadonlyMap<string, HostedTool>;
  builtinTools: readonly string[];
  agentTypes: ReadonlyMap<string, AgentType>;
  hooks: RunHooks;
  queue: QueueServer | undefined;
  /** In a suite: its agents get their prompt alone, with no system prompt or tools. */
  isPlain?: boolean;
}

/** The tools that a rule may name, beside those of MCP servers. */
export function toolNamesWith(inCode: readonly { name: string }[]): string[] {
  return [...BUILTIN_TOOLS.keys(), SKILL_TOOL, ...inCode.map(({ name }) => name)];
}

export function toolNamesOf({ hostedTools }: Session): string[] {
  return [...BUILTIN_TOOLS.keys(), ...hostedTools.keys()];
}

export function policyOf({ settings, files, inCode }: Plan): Policy {
  const { permissionMode: mode, cwd, addDir: addedDirs, sandbox, sandboxAsks } = settings;
  const known = toolNamesWith(inCode.tools);
  const rulesOf = (kind: "allow" | "ask" | "deny"): Policy["allow"] => {
    const flags = settings[kind].map((text): RuleSource => ({ text, anchor: cwd, origin: `--${kind}` }));
    const own = parseRules(flags, kind, known);
    if (own.unsupported.length > 0) throw new UsageError(own.unsupported[0]);
    const stored = parseRules(files.rules[kind], kind, known);
    files.unsupported.push(...stored.unsupported);
    return [...own.rules, ...stored.rules];
  };
  const savedDirs = [...files.skills.map(({ dir }) => dir), ...files.plugins.map(({ root }) => root)];
  return {
    mode,
    allow: rulesOf("allow"),
    ask: rulesOf("ask"),
    deny: rulesOf("deny"),
    checks: settings.verify ? [settings.verify] : [],
    readOnly: false,
    cwd,
    addedDirs,
    savedDirs,
    sandbox,
    sandboxAsks,
  };
}

async function hostedToolsOf(
  plan: Plan,
  policy: Policy,
  env: Record<string, string>,
  lifetime: Lifetime,
  warn: Warn,
): Promise<Map<string, HostedTool>> {
  const { cwd } = plan.settings;
  const { skills } = plan.files;
  const tools = [
    ...(skills.length > 0 ? [skillTool(skills, { cwd, env, policy })] : []),
    ...plan.inCode.tools.map(hostCustomTool),
  ];
  if (Object.keys(plan.mcpServers).length > 0) {
    const { connectMcp } = await import("../../tools/mcp/connect.js");
    const servers = await connectMcp(plan.mcpServers, { cwd, env, home: plan.home, signal: lifetime.signal, warn });
    lifetime.onEnd(() => servers.close());
    tools.push(...servers.tools);
  }
  const byName = new Map<string, HostedTool>();
  for (const tool of tools) {
    const { name } = tool.definition;
    if (BUILTIN_TOOLS.has(name) || byName.has(name)) throw new UsageError(`Two tools are named ${name}. Rename yours.`);
    byName.set(name, tool);
  }
  return byName;
}

/** A run must not go on without the code that it was given: its agents count on the tools, and its user on the hooks. */
function checkCode({ header, session }: RunState, { inCode }: Plan): void {
  const missing = session.tools.filter((name) => !inCode.tools.some((tool) => tool.name === name));
  const lacking =
    missing.length > 0
      ? `tools in code: ${missing.join(", ")}`
      : session.hasHooksInCode && !inCode.hasHooks && "hooks in code";
  if (lacking)
    throw new UsageError(`Run ${header.id} was given ${lacking}. Continue it from the library, with the same ones.`);
}

async function checkIsolation({ settings, queueUrl }: Plan, stored: RunState | undefined): Promise<void> {
  const newBranch = stored?.workspace.branch?.name === settings.branch ? undefined : settings.branch;
  const { checkRepository } = await import("../../workspace/isolation.js");
  await checkRepository(settings.cwd, newBranch).catch((error: unknown) => {
    if (!queueUrl || newBranch || !(error instanceof UsageError)) throw error;
    throw new UsageError(
      `With --queue, children that may change files are isolated. ${error.message} A job that only reads needs none: give it --permission-mode plan.`,
    );
  });
}

async function connectToQueue({ queueUrl, settings }: Plan, lifetime: Lifetime): Promise<QueueServer | undefined> {
  if (!queueUrl) return undefined;
  const { QueueServer } = await import("../../worker/queue/server.js");
  const server = await QueueServer.connect(queueUrl, settings.queueLease, lifetime.warn);
  lifetime.onEnd(() => server.close());
  return server;
}

/** For every subprocess. A secret may also sit under a name of the user's own, or come back in through `env`. */
export function environmentOf(plan: Plan, connections: Models["connections"]): Record<string, string> {
  const { files, inCode, queueUrl = "" } = plan;
  const passwords = passwordsIn(queueUrl);
  const opensQueue = (value: string): boolean => passwordsIn(value).some((password) => passwords.includes(password));
  const env = shellEnvironment(process.env, { ...files.env, ...inCode.env });
  const binDirs = files.plugins.flatMap(({ binDir }) => binDir ?? []);
  // Last, so that no plugin stands in for a program that the rules know.
  if (binDirs.length > 0) env.PATH = [env.PATH ?? [], binDirs].flat().join(delimiter);
  // The key of a provider that the run does not use may be passed on purpose, for the project's own tests.
  const holdsKey = (value: string): boolean => Object.values(connections).reduce(redactSecrets, value) !== value;
  return Object.fromEntries(
    Object.entries(env).filter(([, value]) => !holdsKey(value) && !(queueUrl && opensQueue(value))),
  );
}

/** `within` is the stored run that it continues, or says that it serves some attempts of a suite. */
export async function openSession(
  kind: Plan["kind"],
  options: CommonOptions,
  lifetime: Lifetime,
  within?: RunState | "scope",
): Promise<Session> {
  const stored = within === "scope" ? undefined : within;
  const plan = await planRun(kind, options, stored?.session, within === "scope");
  const { settings, files } = plan;
  if (stored) checkCode(stored, plan);
  const policy = policyOf(plan);
  const builtin = [...BUILTIN_TOOLS.keys()];
  const builtinTools = settings.builtinTools ? checkedTools(settings.builtinTools, builtin, "builtinTools") : builtin;
  if (settings.reduce !== undefined && !kindOf(plan).hasItems)
    throw new UsageError("--reduce works only when the run is a map.");
  if (settings.reduceSchema && settings.reduce === undefined) throw new UsageError("--reduce-schema needs --reduce.");
  for (const name of ["jsonSchema", "reduceSchema"] as const) {
    if (!settings[name]) continue;
    await compileSchema(settings[name]).catch((error: unknown) => {
      throw new UsageError(`${flagOf(name)}: ${messageOf(error)}`);
    });
  }
  if (settings.sandbox) await checkSandbox();
  if (plan.isolates) await checkIsolation(plan, stored);
  if (settings.setup && !plan.queueUrl && !plan.isolates && within !== "scope")
    lifetime.warn(
      "--setup prepares copies and workers. Without --verify, --isolation or --queue it runs only for a child that the parent isolates.",
    );

  const { warn } = lifetime;
  for (const message of files.warnings) warn(message);
  const models = new Models(plan, lifetime.signal);
  const unreachable =
    plan.queueUrl && [plan.models.child, plan.models.small].find((model) => providerOf(model).staysOnMainThread);
  if (unreachable)
    throw new UsageError(
      `Workers cannot reach ${unreachable}, which lives in this program. Use another model, or no queue.`,
    );
  await models.check(warn);
  if (settings.batch && plan.inCode.interactive)
    throw new UsageError("A conversation cannot wait hours for batches. Start it with --no-batch.");
  if (settings.batch && !kindOf(plan).hasAttempts && within !== "scope")
    await (await import("../batches/client.js")).checkBatches(models, plan.models.child, lifetime.signal);
  // A suite does this for all its sessions together.
  if (!kindOf(plan).hasAttempts && within !== "scope") openBudgets([{ plan, models }], warn);
  const queue = await connectToQueue(plan, lifetime);
  const env = environmentOf(plan, models.connections);
  for (const { id, dataDir } of files.plugins) {
    if (dataDir)
      await mkdir(dataDir, { recursive: true }).catch((error: unknown) =>
        warn(`The plugin ${id} has no folder for its data: ${messageOf(error)}.`),
      );
  }
  const hostedTools = await hostedToolsOf(plan, policy, env, lifetime, warn);
  const agentTypes = agentTypesOf(plan, [...builtin, ...hostedTools.keys()], warn);
  const hooks = new RunHooks(plan.hooks, policy, env, files.projectDir);
  lifetime.onEnd(() => hooks.close());
  return { plan, models, env, policy, hostedTools, builtinTools, agentTypes, hooks, queue };
}

/**
 * Enough of a session to know what its agents would be sent. It speaks to no server and runs nothing, so what
 * needs trust is left out, and so are the tools of MCP servers.
 */
export async function drySession(kind: Plan["kind"], options: CommonOptions): Promise<Session> {
  const plan = await planRun(kind, options).catch((error: unknown) => {
    if (!(error instanceof UntrustedError)) throw error;
    return planRun(kind, { ...options, ignoreProject: true });
  });
  const policy = policyOf(plan);
  const builtin = [...BUILTIN_TOOLS.keys()];
  const hostedTools = new Map(plan.inCode.tools.map((tool) => [tool.name, hostCustomTool(tool)]));
  return {
    plan,
    models: new Models(plan, AbortSignal.abort(), "unconnected"),
    env: {},
    queue: undefined,
    policy,
    hostedTools,
    builtinTools: checkedTools(plan.settings.builtinTools ?? builtin, builtin, "builtinTools"),
    agentTypes: agentTypesOf(plan, [...builtin, ...hostedTools.keys()], () => undefined),
    hooks: new RunHooks([], policy, {}, plan.files.projectDir),
  };
}

/** What `run.jsonl` keeps of a session. */
export function sessionRecord({ plan, models }: Session): Omit<RunRecordOf<"resume">, "n" | "at" | "type"> {
  const limits = models.configured.map((id) => {
    const { window, maxOutputTokens } = models.info(id);
    return [id, { window, maxOutputTokens }] as const;
  });
  return {
    options: plan.settings,
    asked: plan.asked,
    model: plan.models.parent,
    childModel: plan.models.child,
    models: Object.fromEntries(limits),
    tools: plan.inCode.tools.map(({ name }) => name),
    hasHooksInCode: plan.inCode.hasHooks,
    trustedDigest: plan.files.digest,
    ...(plan.inCode.callersBudget && { byCaller: true }),
  };
}

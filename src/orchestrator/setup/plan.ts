import type * as z from "zod";
import { roomFor } from "../../base/descriptors.js";
import { UsageError } from "../../base/errors.js";
import { namesItem } from "../../base/fill-item.js";
import { defined } from "../../base/records.js";
import { realFolder } from "../../config/folders.js";
import { isShutOut } from "../../config/mcp-servers.js";
import { impliedLimits, parseOptions } from "../../config/options.js";
import { NO_QUEUE, queueKindOf, withoutPassword } from "../../config/queue-url.js";
import { refusalOfServer } from "../../config/settings/allow-lists.js";
import { loadUserFiles, type McpServerConfig, type UserFiles } from "../../config/user-files.js";
import { resolveModelName } from "../../model/catalog.js";
import type { Credentials } from "../../model/provider.js";
import { credentialsFor } from "../../model/providers/custom.js";
import { type HookEntry, parseHooks } from "../../policy/hooks/config.js";
import { resolveHome } from "../../runs/stored-runs.js";
import type { CustomTool } from "../../tools/custom.js";
import { type KindName, KINDS } from "../../transcript/kinds.js";
import type { RunRecordOf } from "../../transcript/run-records.js";
import type { SharedBudget } from "../admission/shared-budget.js";
import { chosenAgent } from "./chosen-agent.js";
import type { WorkflowFunction } from "../../workflow/function.js";
import { lowerOptions, type ModelRoles, modelsOf } from "./model-choice.js";
import { refuseReuseInSuite, reusedRunId } from "./reused-run.js";
import {
  type CanUseTool,
  type CommonOptions,
  optionsSchema,
  overSaved,
  savedSchema,
  withJsonSchemas,
  withoutQueuePassword,
} from "./run-options.js";

/** The options of a run, from all their sources, checked and with every default worked out. */
export interface Plan {
  kind: KindName;
  settings: z.output<typeof savedSchema> & { cwd: string };
  /** Those that the caller gave, now or before. The files are read again at a resume, and may by then have lost their trust. */
  asked: Record<string, unknown>;
  files: UserFiles;
  home: string;
  models: ModelRoles;
  threads: number;
  maxShells: number;
  /** Whether every child that may change files gets a copy of its own. */
  isolates: boolean;
  /** The user asked for that, and so wants all their work merged. A queue alone does not. */
  mergesAll: boolean;
  /** With its password, which `settings` and `asked` lack. */
  queueUrl: string | undefined;
  hooks: HookEntry[];
  mcpServers: Record<string, McpServerConfig>;
  /** What only code can give. */
  inCode: Credentials & {
    /** By the name of the provider. */
    providers: Partial<Record<string, Credentials>>;
    /** Held here for as long as the run may use them. */
    customModels: object;
    env?: Record<string, string>;
    tools: CustomTool[];
    hasHooks: boolean;
    canUseTool?: CanUseTool;
    interactive?: boolean;
    callersBudget?: SharedBudget;
    workflow?: WorkflowFunction<never>;
  };
}

function allowedServers(given: Plan["mcpServers"], files: UserFiles): Plan["mcpServers"] {
  const { allowLists, mcpServers, warnings } = files;
  const added = Object.fromEntries(Object.entries(given).filter(([name]) => !isShutOut(name, warnings)));
  const allowed = Object.entries({ ...mcpServers, ...added }).filter(([name, server]) => {
    const setting = refusalOfServer(allowLists, name, server);
    if (setting) warnings.push(`The MCP server ${name} is left out, by the setting ${setting}.`);
    return !setting;
  });
  return Object.fromEntries(allowed);
}

/** Trust is for the files as they were, and whether anyone can be asked is for each process to say. */
function worthSaving({ trust: _trust, ...options }: CommonOptions): Record<string, unknown> {
  const entries = Object.entries(withoutQueuePassword(options)).filter(([name]) => name in savedSchema.shape);
  return Object.fromEntries(entries.filter(([name, value]) => name !== "onAsk" || value !== "prompt"));
}

/** Whether a child could come to change a file. */
function mayChangeFiles(options: z.output<typeof optionsSchema>, { rules, hooks }: UserFiles): boolean {
  const { permissionMode: mode, onAsk, canUseTool } = options;
  const allowed = [...options.allow, ...rules.allow.map(({ text }) => text)];
  const ways = [
    mode === "acceptEdits" || mode === "bypassPermissions" || options.sandbox,
    allowed.some((rule) => /^\s*(bash|write|\w*edit)\b/i.test(rule)),
    mode !== "dontAsk" && (onAsk ? onAsk !== "deny" : canUseTool !== undefined),
    hooks.some(({ handler }) => handler.type === "command" || handler.type === "http") || options.hooks !== undefined,
  ];
  return mode !== "plan" && ways.includes(true);
}

/** A stored run lacks the password, which the user's settings may have. */
function queueOf(given: string | undefined, { options }: UserFiles): string | undefined {
  if (given === undefined || given === NO_QUEUE) return undefined;
  queueKindOf(given);
  return options.queue && withoutPassword(options.queue) === given ? options.queue : given;
}

/** Managed settings, over what is given now, over what a stored run was given, over Claude Code's variables, over the user's files. */
export async function planRun(
  kind: KindName,
  given: CommonOptions,
  stored?: RunRecordOf<"run" | "resume">,
  isScope = false,
): Promise<Plan> {
  const asked = overSaved(stored?.asked, withJsonSchemas(given));
  const {
    cwd: folder,
    home: givenHome,
    settingSources: sources,
    trust,
    ignoreProject,
    addDir,
  } = parseOptions(optionsSchema, asked);
  const cwd = realFolder(folder ?? ".", "cwd");
  const home = resolveHome(givenHome);
  const files = await loadUserFiles({
    cwd,
    home,
    sources,
    trust,
    ignoreProject: trust ? false : ignoreProject,
    trustedDigest: stored?.trustedDigest,
  });

  const { inFiles, inEnvironment } = lowerOptions(kind, asked, files);
  const layers = [inFiles, inEnvironment, asked, defined(files.managed)];
  const byName = (name: "models" | "modelAliases"): unknown => Object.assign({}, ...layers.map((layer) => layer[name]));
  const options = parseOptions(
    optionsSchema,
    Object.assign({}, ...layers, { models: byName("models"), modelAliases: byName("modelAliases") }),
  );
  if (options.permissionMode === "bypassPermissions" && files.bypassDisabled) {
    throw new UsageError(
      "Settings disable bypassPermissions (disableBypassPermissionsMode). Choose another --permission-mode.",
    );
  }
  if (options.allow.length > 0 && files.onlyManagedRules) {
    throw new UsageError(
      "Managed settings take no allow rules but their own (allowManagedPermissionRulesOnly). Leave out --allow.",
    );
  }
  if (asked.verifyAt === "end" && options.verify === undefined)
    throw new UsageError('--verify-at end needs a check. Give one with --verify, as in --verify "npm test".');
  if (options.verifyAt === "end" && namesItem(options.verify ?? ""))
    throw new UsageError("--verify-at end checks all the work at once, so --verify cannot name {item}.");
  const addedDirs = [...addDir, ...(files.options.addDir ?? []), ...(files.managed.addDir ?? [])];
  const queueUrl = isScope ? undefined : queueOf(options.queue, files);
  // What a child changes on a worker comes back through the merge queue.
  const needsCopies = queueUrl && !KINDS[kind].hasAttempts && mayChangeFiles(options, files);
  if (KINDS[kind].hasAttempts || isScope) refuseReuseInSuite(options);
  const reuse = reusedRunId(options.reuse, { home, cwd }, (message) => files.warnings.push(message));
  const settings = {
    ...savedSchema.parse(options),
    ...chosenAgent({ kind, options, asked, files, stored }),
    reuse,
    ...(options.queue && { queue: withoutPassword(options.queue) }),
    ...(needsCopies && { isolation: "worktree" as const }),
    cwd,
    addDir: [...new Set(addedDirs.map((dir) => realFolder(dir, "addDir")))],
    modelConcurrency: Object.fromEntries(
      Object.entries(options.modelConcurrency).map(([model, cap]) => [
        resolveModelName(model, options.modelAliases),
        cap,
      ]),
    ),
  };

  const ownHooks = parseHooks(given.hooks ?? {}, { origin: (path) => ["hooks", ...path].join(".") });
  if (ownHooks.unsupported.length > 0)
    throw new UsageError(`brood does not support ${ownHooks.unsupported.join(", ")}.`);
  const { apiKey, baseURL, openai, customModels = {}, env, canUseTool, interactive, callersBudget } = options;
  const implied = impliedLimits();
  return {
    kind,
    settings,
    // The variables are saved, since a run may be continued from another shell.
    asked: worthSaving({
      ...inEnvironment,
      ...asked,
      reuse,
      cwd,
      addDir: addDir.map((dir) => realFolder(dir, "addDir")),
    }),
    files,
    home,
    models: modelsOf(settings, kind, files.allowLists),
    threads: roomFor("threads", settings.threads ?? implied.threads),
    maxShells: roomFor("shells", settings.maxShells ?? implied.maxShells),
    isolates: (settings.isolation ?? settings.verify ?? settings.branch) !== undefined,
    mergesAll: (options.isolation ?? options.verify ?? options.branch) !== undefined,
    queueUrl,
    hooks: [...files.hooks, ...ownHooks.hooks],
    mcpServers: allowedServers(options.mcpServers, files),
    inCode: {
      apiKey,
      baseURL,
      providers: { openai, ...options.credentials, custom: credentialsFor(customModels) },
      customModels,
      env,
      canUseTool,
      callersBudget,
      interactive: interactive && KINDS[kind].hasParent,
      tools: given.tools ?? [],
      hasHooks: ownHooks.hooks.length > 0,
    },
  };
}

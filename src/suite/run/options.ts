import { UsageError } from "../../base/errors.js";
import { defined, pick } from "../../base/records.js";
import {
  type CommonOptions,
  savedSchema,
  withJsonSchemas,
  withoutQueuePassword,
} from "../../orchestrator/setup/run-options.js";
import { LIMIT_NAMES } from "../../runs/limits.js";
import type { Selection, SuiteDefinition } from "../read/load.js";
import type { Case, Suite, Variant } from "../suite.js";
import type { Caps } from "./caps.js";

export interface SuiteOptions extends Selection, CommonOptions {
  /** The path of a suite or a dataset, or the same in code. */
  suite: string | SuiteDefinition;
  /** Grades rubrics, for every variant. */
  graderModel?: string;
  /** Run only these. */
  variants?: string[];
  /** Keep the workspaces of attempts that passed, too. */
  keepWorkspaces?: boolean;
  /** Send each prompt alone, with no system prompt or tools. Over what the suite says. */
  plain?: boolean;
  /** Limits that the suite may lower but not raise, such as the user's standing ones. They are not saved. */
  caps?: Caps;
}

type Name = keyof CommonOptions;

/** What all attempts share, and so none can choose. */
const OF_THE_RUN: readonly Name[] = [
  "concurrency",
  "modelConcurrency",
  "typeConcurrency",
  "threads",
  "maxShells",
  "queue",
  "queueSend",
  "queueLease",
  "setup",
  "maxBudgetUsd",
  "maxBudgetTokens",
  "batch",
  "maxRpm",
  "maxTpm",
  "rateHeadroom",
  "maxRetries",
  "retryDelay",
  "waitOutage",
  "onAsk",
  "canUseTool",
  "cwd",
  "home",
  "logLevel",
  "trust",
  "ignoreProject",
  "settingSources",
  "interactive",
  "signal",
];
const OF_MERGING: readonly Name[] = ["isolation", "verify", "branch"];
/** These change how a model is reached or watched, and not what it does. */
const INCIDENTAL: readonly Name[] = [
  "apiKey",
  "baseURL",
  "openai",
  "credentials",
  "customModels",
  "childDeltas",
  "stallTimeout",
  "verifyTimeout",
];
/** All that a grader takes from the options of the run. */
const FOR_GRADER: readonly Name[] = [...OF_THE_RUN, ...INCIDENTAL, "models"];
const OF_SUITES: readonly string[] = [
  "suite",
  "filter",
  "limit",
  "sample",
  "seed",
  "repos",
  "repeats",
  "graderModel",
  "variants",
  "keepWorkspaces",
  "cases",
  "plain",
  "caps",
] satisfies (keyof SuiteOptions)[];

/** Those that any run takes. */
export function commonOf(options: SuiteOptions): CommonOptions {
  return pick(withJsonSchemas(options), (name) => !OF_SUITES.includes(name));
}

/** Those that are plain data and no secret. */
export function savable(options: CommonOptions): CommonOptions {
  return pick(
    withoutQueuePassword(options),
    (name) => name in savedSchema.shape && name !== "trust" && name !== "onAsk",
  );
}

/**
 * What a resume holds the caller to. Options in code are not saved, and limits may be changed while the run is live,
 * which must not cost the attempts that have ended.
 */
export function binding(given: CommonOptions): CommonOptions {
  return pick(savable(given), (name) => !name.startsWith("queue") && !LIMIT_NAMES.some((limit) => limit === name));
}

/** Those that bear on what an agent does. */
export function influential(options: CommonOptions): CommonOptions {
  return pick(options, (name: Name) => !OF_THE_RUN.includes(name) && !INCIDENTAL.includes(name));
}

/** Each layer goes over those before it, but none can lift another's guard. Personal files stay out. */
function layered(...layers: CommonOptions[]): CommonOptions {
  const guards = (kind: "deny" | "ask"): string[] => [...new Set(layers.flatMap((layer) => layer[kind] ?? []))];
  return {
    ...(Object.assign({}, ...layers.map(defined)) as CommonOptions),
    deny: guards("deny"),
    ask: guards("ask"),
    models: Object.assign({}, ...layers.map(({ models }) => models)),
    env: Object.assign({}, ...layers.map(({ env }) => env)),
    settingSources: [],
    interactive: false,
  };
}

/** `model` is the children's too, or a comparison of models would in part measure another. */
export function attemptOptionsOf(
  { defaults }: Suite,
  each: Case,
  given: CommonOptions,
  variant: Variant,
): CommonOptions {
  const options = layered(defaults, each.options, given, variant.options);
  return defined({ ...options, childModel: options.childModel ?? options.model });
}

export function runOptionsOf({ defaults }: Suite, given: CommonOptions): CommonOptions {
  // The root has no model, so it needs no servers, nor types that may name their tools.
  return { ...layered(defaults, given), mcpServers: {}, agents: {} };
}

export function graderOptionsOf({ defaults }: Suite, given: CommonOptions, model: string): CommonOptions {
  const shared = pick(layered(defaults, given), (name: Name) => FOR_GRADER.includes(name));
  return { ...shared, model, childModel: model, smallModel: model, builtinTools: [], maxDepth: 0 };
}

export function refuseMisplaced(suite: Suite, given: CommonOptions): void {
  const own = [
    ...suite.variants.map(({ name, options }) => ({ where: `Variant ${name}`, options })),
    ...suite.cases.map(({ id, origin, options }) => ({ where: `${origin}: case ${id}`, options })),
  ];
  const shared = [
    { where: "The suite's `defaults`", options: suite.defaults },
    { where: "The run", options: given },
  ];
  for (const { where, options } of [...shared, ...own]) {
    const name = OF_MERGING.find((each) => options[each] !== undefined);
    if (name)
      throw new UsageError(
        `${where} sets ${name}, which does not work in a suite. Each attempt has a workspace of its own, and a \`command\` check can test it.`,
      );
  }
  for (const { where, options } of own) {
    const name = OF_THE_RUN.find((each) => options[each] !== undefined);
    if (name)
      throw new UsageError(
        `${where} sets ${name}, which belongs to the whole run. Move it to \`defaults\`, or give it as a flag.`,
      );
  }
}

/** The default model may cost a hundred times as much as those that the file names, and its score would pass for theirs. */
export function refuseUnchosenModel({ providersAt, defaults, variants }: Suite, given: CommonOptions): void {
  if (!providersAt || (given.model ?? defaults.model) || variants.every(({ options }) => options.model)) return;
  throw new UsageError(
    `${providersAt}: promptfoo's providers are not read. Name the model with --model, as in --model openai/gpt-4o, or several with variants.`,
  );
}

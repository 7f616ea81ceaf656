// What a caller may have: the server's own options, or less.
import { relative, resolve, sep } from "node:path";
import * as z from "zod";
import { UsageError } from "../../base/errors.js";
import { defined } from "../../base/records.js";
import { realFolder } from "../../config/folders.js";
import { flagOf } from "../../config/options.js";
import { NO_QUEUE } from "../../config/queue-url.js";
import {
  type CommonOptions,
  type EffectiveSettings,
  effectiveSettings,
  type ItemSource,
  listItems,
  type OpenedRun,
  openRun,
} from "../../index.js";
import { SharedBudget } from "../../orchestrator/admission/shared-budget.js";
import { mayChoose } from "../../orchestrator/setup/inspect.js";
import { kindOf } from "../../transcript/kinds.js";

export const tightening = z.object({
  read_only: z.boolean().optional().describe("No agent may change anything"),
  deny: z.array(z.string()).optional().describe("Rules for calls to deny, such as WebFetch or Edit(docs/**)"),
  max_budget_usd: z.number().positive().optional().describe("The run pauses at this cost"),
  concurrency: z.int().positive().optional().describe("Agents at once"),
  max_agents: z.int().nonnegative().optional(),
  max_turns: z.int().positive().optional().describe("For each agent"),
});
type Tightening = z.infer<typeof tightening>;

const CALLERS_CAPS = [
  ["max_budget_usd", "maxBudgetUsd"],
  ["concurrency", "concurrency"],
  ["max_agents", "maxAgents"],
  ["max_turns", "maxTurns"],
] as const;
/** At a resume, the server's take the place of the run's. */
const SERVERS_OWN = [
  "permissionMode",
  "sandbox",
  "sandboxAsks",
  "maxDepth",
  "maxShells",
  "modelConcurrency",
  "typeConcurrency",
  "maxBudgetTokens",
  "childBudgetUsd",
  "childTimeout",
  "maxRpm",
  "maxTpm",
  "rateHeadroom",
] as const;
/** A run cannot shed these, or take them on. */
const FIXED = ["verify", "setup", "branch"] as const;
const RESTART = "Only the user can change that, where `brood mcp` is set up.";

function capsOf(asked: Tightening, ceiling: EffectiveSettings, stored = ceiling): CommonOptions {
  const caps = CALLERS_CAPS.map(([input, name]) => {
    const [wanted, most] = [asked[input], ceiling[name]];
    if (wanted !== undefined && wanted > most)
      throw new UsageError(`${input} is ${wanted}, and this server allows ${most} (${flagOf(name)}). ${RESTART}`);
    return [name, wanted ?? (stored[name] > most ? most : undefined)];
  });
  return defined(Object.fromEntries(caps));
}

function onAskOf({ onAsk = "prompt", permissionMode }: EffectiveSettings, canAsk: boolean): CommonOptions["onAsk"] {
  // With `read_only` the mode is another, in which questions would be put.
  if (permissionMode === "dontAsk") return "deny";
  return onAsk === "prompt" && !canAsk ? "pause" : onAsk;
}

/** Gives the options of each job, or refuses it. The user's files are read anew each time, as a command would read them. */
export class Ceiling {
  readonly options: CommonOptions;
  readonly cwd: string;
  readonly #budget = new SharedBudget();

  constructor(options: CommonOptions) {
    this.options = options;
    this.cwd = realFolder(options.cwd ?? ".", "cwd");
  }

  /** `canAsk`: the client can put a question to its user. */
  async forStart(asked: Tightening & { model?: string }, canAsk: boolean): Promise<CommonOptions> {
    const ceiling = await this.#read();
    const { model } = asked;
    // Another provider would see the user's files, and a model with no price would be a way round the budget.
    if (model !== undefined && !(await mayChoose(this.options, model)))
      throw new UsageError(
        `The model "${model}" is not available here. Leave model out, or name one of this server's provider that has a known price.`,
      );
    const chosen = { ...capsOf(asked, ceiling), ...defined({ model }), onAsk: onAskOf(ceiling, canAsk) };
    return this.#held({ ...this.options, ...chosen }, asked);
  }

  /** The run may have been started from a terminal, with more rights than the server has. It keeps only its restrictions. */
  async forResume({ id, result }: OpenedRun, asked: Tightening, canAsk: boolean): Promise<CommonOptions> {
    const { settingSources, trust, ignoreProject, ask, queue, allow = [], addDir = [], queueSend = [] } = this.options;
    const reading = { settingSources, trust, ignoreProject };
    const [ceiling, stored] = await Promise.all([this.#read(), effectiveSettings(reading, id)]);
    const differing = FIXED.find((name) => stored[name] !== ceiling[name]);
    if (differing || kindOf(result).hasAttempts)
      throw new UsageError(
        `Run ${id} ${differing ? `has another ${flagOf(differing)} than this server` : "is a suite"}. The user can continue it with \`brood ${kindOf(result).resume} ${id}\`.`,
      );
    return this.#held(
      {
        ...reading,
        ...Object.fromEntries(SERVERS_OWN.map((name) => [name, ceiling[name]])),
        allow,
        ask,
        addDir,
        queueSend,
        queue: queue ?? (stored.queue === ceiling.queue ? undefined : NO_QUEUE),
        ...capsOf(asked, ceiling, stored),
        onAsk: onAskOf(ceiling, canAsk),
      },
      { ...asked, read_only: asked.read_only ?? stored.permissionMode === "plan" },
    );
  }

  /** A user's own map has no cap on its items, and may list any folder. A model's has the bounds of a Task call. */
  async checkItems(source: ItemSource, options: CommonOptions): Promise<void> {
    const { maxAgents, addDir } = await effectiveSettings(options);
    const items = await listItems({ ...source, cwd: this.cwd });
    const isOutside = (item: string): boolean =>
      [this.cwd, ...addDir].every((folder) => relative(folder, resolve(this.cwd, item)).split(sep)[0] === "..");
    if (source.glob && items.some(isOutside))
      throw new UsageError(`glob matches files outside ${this.cwd}, which is the folder that this server works in.`);
    if (items.length > maxAgents)
      throw new UsageError(`There are ${items.length} items, and the cap is ${maxAgents} agents (--max-agents).`);
  }

  /** The runs of other folders hold files that this server's agents could not read. */
  async open(reference: string): Promise<OpenedRun> {
    const run = await openRun(reference, { cwd: this.cwd });
    if (run.cwd !== this.cwd) throw new UsageError(`Run ${run.id} is of another folder than ${this.cwd}.`);
    return run;
  }

  async #read(): Promise<EffectiveSettings> {
    const ceiling = await effectiveSettings(this.options);
    this.#budget.caps = { maxBudgetUsd: ceiling.maxBudgetUsd, maxBudgetTokens: ceiling.maxBudgetTokens };
    return ceiling;
  }

  async #held(options: CommonOptions, { read_only: readOnly, deny = [] }: Tightening): Promise<CommonOptions> {
    const held: CommonOptions = {
      ...options,
      callersBudget: this.#budget,
      deny: [...(this.options.deny ?? []), ...deny],
      ...(readOnly && { permissionMode: "plan" }),
    };
    if (readOnly && (await effectiveSettings(held)).permissionMode !== "plan")
      throw new UsageError("Managed settings fix the permission mode, so read_only cannot apply. Use deny.");
    return held;
  }
}

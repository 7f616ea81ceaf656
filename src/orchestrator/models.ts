import { UsageError } from "../base/errors.js";
import { providerFor } from "../model/anthropic.js";
import { assumedInfo, hasPrice, MODEL_ALIASES, type ModelInfo, resolveModelName } from "../model/catalog.js";
import type { Fault } from "../model/faults.js";
import type { Warn } from "../transcript/jsonl.js";
import type { Plan } from "./run-options.js";

/** Long contexts cost more and reason worse, so a larger window is used only when asked for. */
const DEFAULT_WINDOW = 200_000;

/** The models of one run, each looked up once. */
export class Models {
  readonly #plan: Plan;
  readonly #signal: AbortSignal;
  readonly #lookUps = new Map<string, Promise<Fault | undefined>>();
  readonly #known = new Map<string, ModelInfo>();
  /** The models that the options name, or that follow from them. */
  readonly configured: readonly string[];

  constructor(plan: Plan, kind: "run" | "map", signal: AbortSignal) {
    this.#plan = plan;
    this.#signal = signal;
    const { parent, child, small } = plan.models;
    const ofTypes = [...plan.agentTypes.values()].flatMap(({ model }) =>
      model && model !== "inherit" ? [resolveModelName(model)] : [],
    );
    this.configured = [...new Set([...(kind === "run" ? [parent] : []), child, small, ...ofTypes])];
  }

  get unpriced(): string[] {
    return this.configured.filter((model) => !hasPrice(model));
  }

  /** What the server said of the model, or what is assumed if it has not been asked. */
  info(model: string): ModelInfo {
    const info = this.#known.get(model) ?? assumedInfo(model);
    return { ...info, window: Math.min(info.window, this.#plan.settings.contextWindow ?? DEFAULT_WINDOW) };
  }

  /** Resolves to what is wrong with the model or the key, if anything is. */
  lookUp(model: string): Promise<Fault | undefined> {
    const lookUp = this.#lookUps.get(model) ?? this.#ask(model);
    this.#lookUps.set(model, lookUp);
    return lookUp;
  }

  /** Refuses, before anything is spent, a run that could not work or could not keep to a budget that the user set. */
  async check(warn: Warn): Promise<void> {
    const { settings, models } = this.#plan;
    const faults = await Promise.all(this.configured.map((model) => this.lookUp(model)));
    for (const [index, fault] of faults.entries()) {
      const model = this.configured[index];
      if (fault?.fault === "bad_key")
        throw new UsageError(`The API refused the key (${fault.message}). Check ANTHROPIC_API_KEY.`);
      if (fault?.fault !== "unknown_model") continue;
      const flag =
        model === models.parent
          ? "--model"
          : model === models.child
            ? "--child-model"
            : model === models.small
              ? "--small-model"
              : "an agent's model";
      throw new UsageError(
        `The API has no model "${model}" for this key. Set ${flag} to ${MODEL_ALIASES.join(", ")} or a model's id.`,
      );
    }
    const unreachable = faults.find((fault) => fault?.fault === "connection");
    if (unreachable)
      warn(`${unreachable.message}. If this is no outage, stop the run and check ANTHROPIC_BASE_URL and your proxy.`);

    if (this.unpriced.length === 0) return;
    const problem = `brood knows no price for ${this.unpriced.join(", ")}`;
    const flag = settings.maxBudgetUsd ? "--max-budget-usd" : settings.childBudgetUsd && "--child-budget-usd";
    if (flag) throw new UsageError(`${problem}, so it cannot keep to ${flag}. Use --max-budget-tokens instead.`);
    warn(
      `${problem}, so the dollar cap cannot apply.${settings.maxBudgetTokens ? "" : " Set --max-budget-tokens to cap the run."}`,
    );
  }

  async #ask(model: string): Promise<Fault | undefined> {
    const answer = await (await providerFor(this.#plan.connection)).lookUp(model, this.#signal);
    if ("fault" in answer) return answer;
    this.#known.set(model, answer);
    return undefined;
  }
}

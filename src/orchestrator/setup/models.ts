import { UsageError } from "../../base/errors.js";
import { getOrAdd } from "../../base/lists.js";
import { impliedLimits, type Settings } from "../../config/options.js";
import { allowsModel } from "../../config/settings/allow-lists.js";
import { assumedInfo, hasPrice, type ModelInfo, resolveModelName } from "../../model/catalog.js";
import { resolveConnection } from "../../model/connection.js";
import type { Fault } from "../../model/faults.js";
import type { Connection, Connections } from "../../model/provider.js";
import {
  clientFor,
  DEFAULT_PROVIDER,
  knownInfo,
  PROVIDERS,
  providerNamedIn,
  providerOf,
} from "../../model/providers.js";
import type { Warn } from "../../transcript/jsonl.js";
import { kindOf } from "../../transcript/kinds.js";
import { serverWarnings } from "./own-servers.js";
import type { Plan } from "./plan.js";

const DEFAULT_WINDOW = impliedLimits().contextWindow;

function factsOf({ models }: Settings, model: string): Settings["models"][string] {
  return (Object.hasOwn(models, model) && models[model]) || {};
}

export function priceInSettings(settings: Settings, model: string): ModelInfo["price"] {
  const { input, output, cacheRead } = factsOf(settings, model);
  return input === undefined || output === undefined ? undefined : { input, output, cacheRead: cacheRead ?? input };
}

/** Whoever forgot a prefix is asked for Anthropic's key, and must be told why. */
function withPrefixHint(error: unknown, models: readonly string[]): unknown {
  const bare = models.find((model) => !providerNamedIn(model) && !model.includes("claude"));
  if (!bare || !(error instanceof UsageError)) return error;
  const prefixes = PROVIDERS.filter((provider) => provider !== DEFAULT_PROVIDER).map(({ name }) => `${name}/`);
  return new UsageError(
    `${error.message}\n"${bare}" goes to Anthropic. For another provider, begin its name with one of: ${prefixes.join(", ")}.`,
  );
}

/** The models of one run, each looked up once, and the way to each. */
export class Models {
  readonly #plan: Plan;
  readonly #signal: AbortSignal;
  readonly #lookUps = new Map<string, Promise<Fault | undefined>>();
  /** The windows that refusals have shown. */
  readonly #learned = new Map<string, number>();
  readonly #known = new Map<string, ModelInfo>();
  /** The models that the options name, or that follow from them. */
  readonly configured: readonly string[];
  /** Only a provider that one of those needs is ever spoken to. */
  readonly connections: Connections = {};

  constructor(plan: Plan, signal: AbortSignal, reach: "connected" | "unconnected" = "connected") {
    this.#plan = plan;
    this.#signal = signal;
    const { parent, child, small } = plan.models;
    const ofTypes = Object.values(plan.settings.agents).flatMap(({ model }) =>
      model && model !== "inherit" ? [resolveModelName(model, plan.settings.modelAliases)] : [],
    );
    const named = [...(kindOf(plan).hasParent ? [parent] : []), child, small, ...ofTypes];
    // The models of a suite are those of its scopes.
    this.configured = kindOf(plan).hasAttempts ? [] : [...new Set(named)];

    const providers = new Set(reach === "connected" ? this.configured.map(providerOf) : []);
    for (const provider of providers) {
      // A key that may be meant for one provider is never sent to another.
      const ownsKey = provider === DEFAULT_PROVIDER || providers.size === 1;
      const given = plan.inCode.providers[provider.name] ?? (ownsKey ? plan.inCode : {});
      try {
        this.connections[provider.name] = resolveConnection(provider, given);
      } catch (error) {
        throw provider === DEFAULT_PROVIDER ? withPrefixHint(error, this.configured) : error;
      }
    }
  }

  get unpriced(): string[] {
    return this.configured.filter((model) => !hasPrice(this.info(model)));
  }

  connectionOf(model: string): Connection | undefined {
    return this.connections[providerOf(model).name];
  }

  /** A resume may have left the provider of a model that was chosen earlier. Its agent then goes on with the children's. */
  orStandIn(model: string): string {
    return this.connectionOf(model) ? model : this.#plan.models.child;
  }

  /** What the user or else the server said of the model, or what is assumed if neither has. */
  info(model: string): ModelInfo {
    const { settings } = this.#plan;
    const info = this.#known.get(model) ?? assumedInfo(model);
    const { window, maxOutputTokens = info.maxOutputTokens } = factsOf(settings, model);
    const { contextWindow } = settings;
    return {
      ...info,
      price: priceInSettings(settings, model) ?? info.price,
      maxOutputTokens,
      window: Math.min(
        window ?? info.window,
        contextWindow ?? window ?? DEFAULT_WINDOW,
        info.server ? info.window : Infinity,
        this.#learned.get(model) ?? Infinity,
      ),
    };
  }

  /** A prompt that was too long tells the window to every agent that starts later. A rate's limit says nothing of it. */
  learnFrom(model: string, { tokens, inputTokensPerMinute }: Fault): void {
    if (tokens?.most && tokens.most !== inputTokensPerMinute) this.#learned.set(model, tokens.most);
  }

  /** Resolves to what is wrong with the model or the key, if anything is. */
  lookUp(model: string): Promise<Fault | undefined> {
    return getOrAdd(this.#lookUps, model, () => this.#ask(model));
  }

  /** Whether a Task call or an agent file may choose it. A model with no price would be a way round the budget. */
  async isUsable(model: string): Promise<boolean> {
    if (!allowsModel(this.#plan.files.allowLists, model, this.#plan.settings.modelAliases)) return false;
    if (this.configured.includes(model)) return true;
    const connection = this.connectionOf(model);
    const isPriced =
      connection && (priceInSettings(this.#plan.settings, model) || hasPrice(await knownInfo(model, connection)));
    return Boolean(isPriced) && (await this.lookUp(model))?.fault !== "unknown_model";
  }

  /** Refuses, before anything is spent, a run that could not work. */
  async check(warn: Warn): Promise<void> {
    const { models, settings } = this.#plan;
    const flags = new Map([
      [models.small, "--small-model"],
      [models.child, "--child-model"],
      [models.parent, "--model"],
    ]);
    const faults = await Promise.all(this.configured.map((model) => this.lookUp(model)));
    for (const [index, model] of this.configured.entries()) {
      const { fault, message } = faults[index] ?? {};
      const {
        name,
        keyVariable,
        addressVariable,
        screensEffort,
        modelChoices = `${name}/ and the id of one that the server has`,
      } = providerOf(model);
      if (fault === "bad_key") throw new UsageError(`The API refused the key (${message}). Check ${keyVariable}.`);
      if (fault === "connection")
        warn(`${message}. If this is no outage, stop the run and check ${addressVariable} and your proxy.`);
      for (const warning of serverWarnings(this.#known.get(model) ?? assumedInfo(model))) warn(warning);
      const isWorking = !fault && [models.parent, models.child].includes(model);
      if (settings.effort && screensEffort && isWorking && !this.info(model).takesEffort)
        warn(`${model} is not known to take an effort, so --effort is not sent to it.`);
      if (fault !== "unknown_model") continue;
      throw new UsageError(
        `The API has no model "${model}" for this key. Set ${flags.get(model) ?? "the agent's model"} to ${modelChoices}.`,
      );
    }
  }

  async #ask(model: string): Promise<Fault | undefined> {
    const connection = this.connectionOf(model);
    if (!connection)
      return { fault: "unknown_model", message: `This run has no key or address for ${model}.`, maybeBilled: false };
    const known = await knownInfo(model, connection);
    this.#known.set(model, known);
    const answer = await (await clientFor(connection)).lookUp(model, this.#signal, known);
    if ("fault" in answer) return answer;
    this.#known.set(model, answer);
    return undefined;
  }
}

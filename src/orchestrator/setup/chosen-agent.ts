import { UsageError } from "../../base/errors.js";
import { type AgentDefinition, BUILTIN_TYPES, FORK_TYPE } from "../../config/agent-types.js";
import type { SettingsInput } from "../../config/options.js";
import { allowsModel } from "../../config/settings/allow-lists.js";
import type { UserFiles } from "../../config/user-files.js";
import { hasPrice, resolveModelName } from "../../model/catalog.js";
import { providerOf } from "../../model/providers.js";
import { type KindName, KINDS } from "../../transcript/kinds.js";
import type { RunRecordOf } from "../../transcript/run-records.js";

interface Choice {
  kind: KindName;
  /** From every source, and those of them that the caller gave. */
  options: SettingsInput & { agents: Record<string, AgentDefinition> };
  asked: SettingsInput;
  files: UserFiles;
  stored: RunRecordOf<"run" | "resume"> | undefined;
}

/** The type that `--agent` means, which a run keeps for good, and its model, unless the caller named another. */
export function chosenAgent({ kind, options, asked, files, stored }: Choice): Pick<SettingsInput, "agent" | "model"> {
  const { hasParent, hasAttempts } = KINDS[kind];
  if (hasAttempts) return {};
  const types = { ...BUILTIN_TYPES, ...files.agents, ...options.agents };
  const names = Object.keys(types).filter((name) => name !== FORK_TYPE);
  const earlier = stored?.options.agent as string | undefined;
  if (stored && asked.agent !== undefined && asked.agent.toLowerCase() !== earlier?.toLowerCase())
    throw new UsageError("--agent cannot change once a run has started. Start a new run for that.");
  // In a settings file it names the agent that the user talks to, as in Claude Code.
  const wanted = stored ? earlier : hasParent ? options.agent : asked.agent;
  if (wanted === undefined) return { agent: undefined };

  const agent =
    names.find((name) => name === wanted) ?? names.find((name) => name.toLowerCase() === wanted.toLowerCase());
  if (agent === undefined) {
    const problem = `"${wanted}" is not an agent type. The types are ${names.join(", ")}.`;
    if (stored || asked.agent !== undefined) throw new UsageError(`--agent: ${problem}`);
    files.warnings.push(`${files.origins.agent}: ${problem} The setting is left out.`);
    return { agent: undefined };
  }
  const { model = "inherit" } = types[agent] ?? {};
  const isChosen = asked.model !== undefined || files.managed.model !== undefined;
  // A file that was written for Claude must not send another provider's run there.
  const isElsewhere = options.model !== undefined && providerOf(options.model) !== providerOf(model);
  if (model === "inherit" || isChosen || isElsewhere) return { agent };
  const id = resolveModelName(model, options.modelAliases);
  // As for a Task call, a file's model with no price would be a way round the budget.
  const isPriced = agent in options.agents || hasPrice({ id }) || options.models?.[id]?.input !== undefined;
  if (!isPriced || !allowsModel(files.allowLists, id, options.modelAliases ?? {})) {
    files.warnings.push(
      `The agent type ${agent} names the model ${model}, which is left out. To use it, give --model.`,
    );
    return { agent };
  }
  return { agent, ...(hasParent ? { model } : asked.childModel === undefined && { childModel: model }) };
}

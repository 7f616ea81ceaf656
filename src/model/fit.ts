// One history serves every provider. What a provider would refuse in it is changed here, as each request is built, and
// always in the same way, so that caches and signatures hold. Nothing that is recorded changes.
import { createHash } from "node:crypto";
import { isRecord } from "../base/records.js";
import {
  type Block,
  isThinking,
  type ToolDefinition,
  type ToolUseBlock,
  withoutProviderData,
} from "../transcript/content.js";
import { blocksOf, type Entry, makeEntry } from "../transcript/entry.js";
import type { ModelClient, ModelRequest } from "./client.js";

/** What a provider takes. */
export interface RequestRules {
  toolName: RegExp;
  callId: RegExp;
  maxTools: number;
  /** Changes one object within a tool's schema. */
  mendSchema?: (schema: Record<string, unknown>) => Record<string, unknown>;
}

function withItems(schema: Record<string, unknown>): Record<string, unknown> {
  return [schema.type].flat().includes("array") && !isRecord(schema.items) ? { ...schema, items: {} } : schema;
}

/** OpenAI's, which nearly every other provider shares or exceeds. */
export const COMMON_RULES = {
  toolName: /^[a-zA-Z_][\w-]{0,63}$/,
  callId: /^[!-~]{1,40}$/,
  maxTools: 128,
  mendSchema: withItems,
} satisfies RequestRules;

/** Mistral's, which are the strictest. */
export const SHORT_IDS: RequestRules = { ...COMMON_RULES, callId: /^[a-zA-Z\d]{9}$/ };

const CALL_TOOL: ToolDefinition = {
  name: "CallTool",
  description: "Calls one of the tools that the system prompt lists under <more_tools>.",
  input_schema: {
    type: "object",
    properties: { name: { type: "string" }, input: { type: "object", description: "The input for that tool." } },
    required: ["name", "input"],
  },
};

/** Nine letters and digits, which is the one form of an id that every provider takes. */
function digest(value: string): string {
  return createHash("sha256")
    .update(value)
    .digest("base64")
    .replace(/[^a-z\d]/gi, "")
    .slice(0, 9);
}

function fitName(name: string, { toolName }: RequestRules): string {
  if (toolName.test(name)) return name;
  const plain = name.replace(/^[\d-]|[^\w-]/g, "_");
  // The end of a long name tells more than its middle.
  return `${plain.length > 54 ? `${plain.slice(0, 16)}_${plain.slice(-37)}` : plain}_${digest(name)}`;
}

function mendDeeply(value: unknown, mend: NonNullable<RequestRules["mendSchema"]>): unknown {
  if (Array.isArray(value)) return value.map((item) => mendDeeply(item, mend));
  if (!isRecord(value)) return value;
  return mend(Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mendDeeply(item, mend)])));
}

interface FittedTools {
  rules: RequestRules;
  definitions: readonly ToolDefinition[];
  realNames: Map<string, string>;
  /** The tools for which there is no room. They are listed in the system prompt, and reached through `CALL_TOOL`. */
  extra: Set<string>;
  listing: string;
}

const fittedTools = new WeakMap<ModelRequest["tools"], FittedTools>();

function fitTools(tools: ModelRequest["tools"], rules: RequestRules): FittedTools {
  const known = fittedTools.get(tools);
  if (known?.rules === rules) return known;
  const room = tools.length > rules.maxTools ? rules.maxTools - 1 : tools.length;
  const [offered, extra] = [tools.slice(0, room), tools.slice(room)];
  const definitions = offered.map((tool) => ({
    ...tool,
    name: fitName(tool.name, rules),
    input_schema: rules.mendSchema
      ? (mendDeeply(tool.input_schema, rules.mendSchema) as typeof tool.input_schema)
      : tool.input_schema,
  }));
  const lines = extra.map((tool) => JSON.stringify(tool)).join("\n");
  const fitted = {
    rules,
    definitions: lines ? [...definitions, CALL_TOOL] : definitions,
    realNames: new Map(offered.map(({ name }) => [fitName(name, rules), name])),
    extra: new Set(extra.map(({ name }) => name)),
    listing: lines && `\n\n<more_tools>\nCall these through ${CALL_TOOL.name}.\n${lines}\n</more_tools>`,
  };
  fittedTools.set(tools, fitted);
  return fitted;
}

function fitCall(call: ToolUseBlock, id: string, { rules, extra }: FittedTools): ToolUseBlock {
  const { name, input } = call;
  return {
    ...call,
    id,
    ...(extra.has(name) ? { name: CALL_TOOL.name, input: { name, input } } : { name: fitName(name, rules) }),
  };
}

/** A call as the model made it, in the run's own terms. */
function realCall(call: ToolUseBlock, { realNames, extra }: FittedTools): ToolUseBlock {
  if (extra.size > 0 && call.name === CALL_TOOL.name && isRecord(call.input)) {
    const { name, input = {} } = call.input;
    if (typeof name === "string" && isRecord(input)) return { ...call, name: realNames.get(name) ?? name, input };
  }
  return { ...call, name: realNames.get(call.name) ?? call.name };
}

const rewritten = new WeakMap<Entry, { tools: FittedTools; how: string; entry: Entry }>();

function rewrite(entry: Entry, tools: FittedTools, how: string, change: (block: Block) => Block | []): Entry {
  const known = rewritten.get(entry);
  if (known?.tools === tools && known.how === how) return known.entry;
  const fitted = makeEntry(entry.n, entry.kind, blocksOf(entry).flatMap(change), undefined, entry.tool);
  rewritten.set(entry, { tools, how, entry: fitted });
  return fitted;
}

/** Gives what fits each next entry of one history. An entry that needs no change is neither read nor copied. */
function entryFitter(modelId: string, tools: FittedTools): (entry: Entry, index: number) => Entry {
  const { rules, extra } = tools;
  const taken = new Set<string>();
  let newIds: Map<string, string> | undefined;
  const idOf = (id: string): string => newIds?.get(id) ?? id;
  return (entry, index) => {
    if (entry.kind === "result" && newIds)
      return rewrite(entry, tools, [...newIds.values()].join(), (block) =>
        block.type === "tool_result" ? { ...block, tool_use_id: idOf(block.tool_use_id) } : block,
      );
    if (entry.kind !== "reply") return entry;
    newIds = undefined;
    const isForeign = entry.boundTo !== undefined && entry.boundTo !== modelId;
    let isValid = !isForeign;
    for (const { id, name } of entry.calls ?? []) {
      // Some servers number each reply's calls from zero, and others refuse an id that comes twice.
      if (taken.has(id) || !rules.callId.test(id)) (newIds ??= new Map()).set(id, digest(`${index} ${id}`));
      taken.add(id);
      isValid &&= !newIds && rules.toolName.test(name) && !extra.has(name);
    }
    if (isValid) return entry;
    return rewrite(entry, tools, `${isForeign} ${[...(newIds?.values() ?? [])].join()}`, (given) => {
      if (isForeign && isThinking(given)) return [];
      const block = isForeign ? withoutProviderData(given) : given;
      return block.type === "tool_use" ? fitCall(block, idOf(block.id), tools) : block;
    });
  };
}

interface FittedHistory {
  modelId: string;
  tools: FittedTools;
  given: Entry[];
  fitted: Entry[];
  fitNext: ReturnType<typeof entryFitter>;
}

/** By their first entries. A history mostly grows at its end, and then only that is fitted. */
const histories = new WeakMap<Entry, FittedHistory>();

function fitEntries({ entries, model }: ModelRequest, tools: FittedTools): Entry[] {
  const [first] = entries;
  if (!first) return [];
  let history = histories.get(first);
  const isSame = history?.tools === tools && history.modelId === model.id;
  if (!history || !isSame || history.given.some((entry, index) => entry !== entries[index])) {
    history = { modelId: model.id, tools, given: [], fitted: [], fitNext: entryFitter(model.id, tools) };
    histories.set(first, history);
  }
  for (const entry of entries.slice(history.given.length)) {
    history.fitted.push(history.fitNext(entry, history.given.length));
    history.given.push(entry);
  }
  return [...history.fitted];
}

export function fitRequest(request: ModelRequest, rules: RequestRules): ModelRequest {
  const tools = fitTools(request.tools, rules);
  return {
    ...request,
    system: request.system + tools.listing,
    tools: tools.definitions,
    entries: fitEntries(request, tools),
  };
}

/** Sends a request in a form that keeps to the rules. Its reply's calls have the tools' real names. */
export async function sendFitted(
  rules: RequestRules,
  send: ModelClient["send"],
  ...[request, watcher]: Parameters<ModelClient["send"]>
): ReturnType<ModelClient["send"]> {
  const tools = fitTools(request.tools, rules);
  const { onCall } = watcher;
  const reply = await send(fitRequest(request, rules), {
    ...watcher,
    onCall: onCall && ((call) => onCall(realCall(call, tools))),
  });
  if ("fault" in reply) return reply;
  return {
    ...reply,
    content: reply.content.map((block) => (block.type === "tool_use" ? realCall(block, tools) : block)),
  };
}

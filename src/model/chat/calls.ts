import { randomBytes } from "node:crypto";
import * as z from "zod";
import { attempt } from "../../base/errors.js";
import type { ToolUseBlock } from "../../transcript/content.js";
import { parseInput } from "../messages/stream.js";

export const callDeltaSchema = z.object({
  index: z.number().nullish(),
  id: z.string().nullish(),
  /** Gemini's signature. */
  extra_content: z.unknown().optional(),
  function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).nullish(),
});
type CallDelta = z.infer<typeof callDeltaSchema>;

interface PartialCall {
  id: string;
  name: string;
  json: string;
  /** Where `json` stands at its end. Parsing it again at every delta would take quadratic time. */
  depth: number;
  within: "structure" | "string" | "escape";
  /** It began with the same id and name as the call before it. If no arguments follow, it was only an echo. */
  repeats: boolean;
  extra?: unknown;
}

function extend(call: PartialCall, json: string): void {
  call.json += json;
  for (const char of json) {
    if (call.within === "escape") call.within = "string";
    else if (char === '"') call.within = call.within === "string" ? "structure" : "string";
    else if (call.within === "string") call.within = char === "\\" ? "escape" : "string";
    else if (char === "{") call.depth++;
    else if (char === "}") call.depth--;
  }
}

function isWhole({ json, depth, within }: PartialCall): boolean {
  if (depth !== 0 || within !== "structure" || !json.trimEnd().endsWith("}")) return false;
  return attempt(() => JSON.parse(json)) !== undefined;
}

/** Gathers streamed tool calls. Servers omit, repeat and reuse both ids and indexes, so neither is trusted alone. */
export class CallCollector {
  readonly #calls: PartialCall[] = [];
  readonly #byIndex = new Map<number, PartialCall[]>();
  #told = 0;

  /** Returns the text that the delta added. */
  add(delta: CallDelta): string {
    const [index, id, name] = [delta.index ?? undefined, delta.id ?? "", delta.function?.name ?? ""];
    const given = delta.function?.arguments ?? "";
    const json = typeof given === "string" ? given : JSON.stringify(given);

    const candidates = index === undefined ? this.#calls : (this.#byIndex.get(index) ?? []);
    let call = (id === "" ? undefined : candidates.findLast((open) => open.id === id)) ?? candidates.at(-1);
    const differs = call?.name !== name || (id !== "" && id !== call.id);
    // Only a name can begin another call in the place of one that has its own.
    if (!call || (name !== "" && call.name !== "" && (differs || isWhole(call)))) {
      call = { id, name, json: "", depth: 0, within: "structure", repeats: !differs };
      this.#calls.push(call);
      if (index !== undefined) this.#byIndex.set(index, [...candidates, call]);
    }
    call.id ||= id;
    call.name ||= name;
    call.extra ??= delta.extra_content ?? undefined;
    extend(call, json);
    return name + json;
  }

  /** Tells, once and in order, of each call whose arguments are whole. Nothing else marks the end of one. */
  tellWhole(onCall: (call: ToolUseBlock) => void): void {
    for (let call = this.#calls[this.#told]; call?.name && isWhole(call); call = this.#calls[++this.#told])
      onCall({ type: "tool_use", id: call.id, name: call.name, input: parseInput(call.json) });
  }

  /** The calls, each with an id of its own. */
  blocks(): ToolUseBlock[] {
    const taken = new Set([""]);
    return this.#calls
      .filter(({ name, json, repeats }) => json !== "" || (name !== "" && !repeats))
      .map((call) => {
        const id = taken.has(call.id) ? `call_${randomBytes(9).toString("hex")}` : call.id;
        taken.add(id);
        // A call without a name is answered like one to any unknown tool, but could not be sent back.
        const name = call.name || "unnamed";
        const input = call.json.trim() === "" ? {} : parseInput(call.json);
        return {
          type: "tool_use",
          id,
          name,
          input,
          ...(call.extra !== undefined && { providerData: { chat: call.extra } }),
        };
      });
  }
}

import { randomBytes } from "node:crypto";
import * as z from "zod";
import type { ToolUseBlock } from "../transcript/content.js";
import { parseInput } from "./anthropic-stream.js";

export const callDeltaSchema = z.object({
  index: z.number().nullish(),
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).nullish(),
});
type CallDelta = z.infer<typeof callDeltaSchema>;

interface OpenCall {
  index: number | undefined;
  id: string;
  name: string;
  json: string;
  /** Kept apart, since a look at the end of `json` would copy all of it, at every delta. */
  endsInBrace: boolean;
  /** It began with the same id and name as the call before it. If no arguments follow, it was only an echo. */
  repeats: boolean;
}

function isWhole({ json, endsInBrace }: OpenCall): boolean {
  if (!endsInBrace) return false;
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}

/** Gathers streamed tool calls. Servers omit, repeat and reuse both ids and indexes, so neither is trusted alone. */
export class CallCollector {
  readonly #calls: OpenCall[] = [];
  #told = 0;

  /** Returns the text that the delta added. */
  add(delta: CallDelta): string {
    const [index, id, name] = [delta.index ?? undefined, delta.id ?? "", delta.function?.name ?? ""];
    const given = delta.function?.arguments ?? "";
    const json = typeof given === "string" ? given : JSON.stringify(given);

    const fits = (open: OpenCall): boolean => index === undefined || open.index === index;
    const named = id === "" ? undefined : this.#calls.findLast((open) => fits(open) && open.id === id);
    let call = named ?? this.#calls.findLast(fits);
    const differs = call?.name !== name || (id !== "" && id !== call.id);
    // Only a name can begin another call in the place of one that has its own.
    if (!call || (name !== "" && call.name !== "" && (differs || isWhole(call)))) {
      call = { index, id, name, json: "", endsInBrace: false, repeats: !differs };
      this.#calls.push(call);
    }
    call.id ||= id;
    call.name ||= name;
    call.json += json;
    if (json.trim() !== "") call.endsInBrace = json.trimEnd().endsWith("}");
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
        return { type: "tool_use", id, name, input: call.json.trim() === "" ? {} : parseInput(call.json) };
      });
  }
}

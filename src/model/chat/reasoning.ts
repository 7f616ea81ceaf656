// Servers stream reasoning in one of four forms, and want it back in the same.
import * as z from "zod";
import { type Block, providerDataOf, type ReplyBlock } from "../../transcript/content.js";

const words = z.string().nullish();
const detailSchema = z.looseObject({ type: z.string(), index: z.number().nullish(), text: words, summary: words });
type Detail = z.infer<typeof detailSchema>;
const partSchema = z.object({
  text: words,
  thinking: z
    .array(z.object({ text: words }))
    .nullish()
    .catch(undefined),
});

export const wordsShape = {
  content: z.union([z.string(), z.array(partSchema)]).nullish(),
  reasoning: words.catch(undefined),
  reasoning_content: words.catch(undefined),
  reasoning_details: z.array(detailSchema).nullish().catch(undefined),
};
type Words = z.infer<z.ZodObject<typeof wordsShape>>;

interface Recorded {
  field?: "reasoning" | "reasoning_content" | "content";
  details?: Detail[];
}

export function textIn({ content }: Words): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

export class ReasoningCollector {
  #text = "";
  readonly #form: Recorded = {};

  /** Returns the text that the delta added. */
  add({ content, reasoning, reasoning_content, reasoning_details }: Words): string {
    const inParts = Array.isArray(content)
      ? content.flatMap(({ thinking }) => thinking?.map((part) => part.text) ?? []).join("")
      : "";
    const added = reasoning_content || reasoning || inParts;
    if (added) this.#form.field = reasoning_content ? "reasoning_content" : reasoning ? "reasoning" : "content";
    for (const detail of reasoning_details ?? []) this.#addDetail(detail);
    this.#text += added;
    return added;
  }

  /** A detail's words come in pieces, and its signature after them. */
  #addDetail(detail: Detail): void {
    const details = (this.#form.details ??= []);
    const last = details.at(-1);
    if (last?.type !== detail.type || last.index !== detail.index || "data" in detail) return void details.push(detail);
    for (const [key, value] of Object.entries(detail)) {
      if (key === "text" || key === "summary") last[key] = (last[key] ?? "") + (detail[key] ?? "");
      else if (value) last[key] = value;
    }
  }

  blocks(): ReplyBlock[] {
    const { field, details } = this.#form;
    return field || details
      ? [{ type: "thinking", thinking: this.#text, signature: "", providerData: { chat: this.#form } }]
      : [];
  }
}

/** The fields of an assistant message that give a reply's reasoning back. `said` is its text. */
export function reasoningFields(blocks: readonly Block[], said: string): object {
  const block = blocks.find((each) => each.type === "thinking");
  const { field, details } = (block && (providerDataOf(block)?.chat as Recorded | undefined)) ?? {};
  if (details) return { reasoning_details: details };
  if (field !== "content") return field ? { [field]: block?.thinking } : {};
  const thinking = { type: "thinking", thinking: [{ type: "text", text: block?.thinking }] };
  return { content: said ? [thinking, { type: "text", text: said }] : [thinking] };
}

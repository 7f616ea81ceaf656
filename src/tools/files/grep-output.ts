import { headBytes } from "../../base/text.js";
import { longLineNote } from "./text-page.js";

const MAX_LINE_BYTES = 500;

/** Flags for the form that `ContentFormatter` takes. Ripgrep cuts later than we do, so its own note is never shown. */
export const CONTENT_FLAGS = [
  "--line-number",
  "--column",
  "--no-heading",
  "--no-context-separator",
  `--max-columns=${MAX_LINE_BYTES + 1}`,
  "--max-columns-preview",
];

/** Turns ripgrep's lines of content into the model's. */
export class ContentFormatter {
  readonly #numbered: boolean;
  readonly #separated: boolean;
  readonly #widest: number;
  #previous: { name: string; line: number } | undefined;

  constructor(options: { numbered: boolean; separated: boolean; maxBytes: number }) {
    this.#numbered = options.numbered;
    this.#separated = options.separated;
    this.#widest = Math.min(MAX_LINE_BYTES, Math.floor(options.maxBytes / 4));
  }

  /** `record` is "line:column:text" for a match, and "line-text" for context. */
  format(name: string, record: string): string {
    const [prefix = "", lineText, column] = /^(\d+)(?::(\d+):|-)/.exec(record) ?? [];
    const line = Number(lineText);
    const mark = column ? ":" : "-";
    const text = record.slice(prefix.length);
    const shown = headBytes(text, this.#widest);
    // Pointing at the match helps more than pointing at the cut, which may be megabytes before it.
    const note = shown.length < text.length ? longLineNote(line, Number(column ?? 1)) : "";

    const previous = this.#previous;
    this.#previous = { name, line };
    const gap = this.#separated && previous && (previous.name !== name || line > previous.line + 1) ? "--\n" : "";
    return `${gap}${name}${mark}${this.#numbered ? `${line}${mark}` : ""}${shown}${note}`;
  }
}

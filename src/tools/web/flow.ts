/** What parts two pieces of text. Where several meet, the widest counts. */
export const GAP = { none: 0, space: 1, line: 2, paragraph: 3 } as const;
type Gap = (typeof GAP)[keyof typeof GAP];

const SPELLED = ["", " ", "\n", "\n\n"];

/** Text as a browser lays it out: white space collapses, and none is left at either end. */
export class Flow {
  text = "";
  /** The gaps that would stand before and after the text. */
  before: Gap = GAP.none;
  after: Gap = GAP.none;
  #endsLine = false;

  part(gap: Gap): void {
    if (gap > this.after) this.after = gap;
  }

  breakLine(): void {
    this.after = this.after >= GAP.line ? GAP.paragraph : GAP.line;
  }

  /** Adds `text` as it stands. */
  add(text: string): void {
    if (text === "") return;
    if (this.text === "") this.before = this.after;
    else if (!this.#endsLine) this.text += SPELLED[this.after];
    this.text += text;
    this.after = GAP.none;
    this.#endsLine = text.endsWith("\n");
  }

  addWords(text: string): void {
    const words = text.replace(/\s+/g, " ");
    if (words.startsWith(" ")) this.part(GAP.space);
    this.add(words.trim());
    if (words.endsWith(" ")) this.part(GAP.space);
  }

  /** Adds `text` in the place of `inner`, with the gaps around that. */
  addInPlaceOf(inner: Flow, text: string): void {
    this.part(inner.before);
    this.add(text);
    this.part(inner.after);
  }
}

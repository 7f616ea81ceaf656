const TONES = { bold: 1, dim: 2, bad: 31, good: 32, warn: 33, busy: 36 } as const;

export type Tone = keyof typeof TONES;
export type Span = string | { text: string; tone: Tone | undefined };
/** Text for a person. Colour travels beside the text, so that no string is ever trusted to hold an escape sequence. */
export type Line = string | readonly Span[];

/** Control characters but tab and newline, and the marks that break a line or reorder the text around them. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu;

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** `text` with everything that a terminal would act on spelled out. */
export function safeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, unicodeEscape);
}

/** JSON of exactly `value`. `JSON.stringify` alone leaves C1 controls raw, and some terminals obey those. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, unicodeEscape);
}

export function render(line: Line, colour: boolean): string {
  if (typeof line === "string") return safeText(line);
  const paint = (span: Span): string => {
    if (typeof span === "string") return safeText(span);
    return colour && span.tone ? `\x1b[${TONES[span.tone]}m${safeText(span.text)}\x1b[0m` : safeText(span.text);
  };
  return line.map(paint).join("");
}

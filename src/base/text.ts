/** Code runs at about three bytes a token on current models, and prose at four, so this errs on the safe side. */
export const BYTES_PER_TOKEN = 3;

/** A low estimate: little is more compact than prose. */
export function leastTokensIn(bytes: number): number {
  return Math.ceil(bytes / 4);
}

/** Whether `text` takes at most `maxBytes` of UTF-8. No code unit takes over three, so most texts need no counting. */
export function fitsBytes(text: string, maxBytes: number): boolean {
  return text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes;
}

/** The longest start of `text` that fits in `maxBytes` of UTF-8, cut between characters. */
export function headBytes(text: string, maxBytes: number): string {
  if (fitsBytes(text, maxBytes)) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, Math.floor(maxBytes))));
  return text.slice(0, read);
}

/** The nearest offset in that direction which is not inside a UTF-8 character. None has over three bytes after its first. */
export function characterStart(bytes: Buffer, offset: number, direction: 1 | -1): number {
  let start = offset;
  while (start > 0 && Math.abs(start - offset) < 3 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start += direction;
  return start;
}

/** `text` on one line of at most `maxLength` characters. */
export function oneLine(text: string, maxLength: number): string {
  const line = text
    .trimStart()
    .slice(0, maxLength * 4)
    .replace(/\s+/g, " ")
    .trimEnd();
  return (line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line).toWellFormed();
}

/** A value as a person reads it: text as it is, and all else as JSON. */
export function formatValue(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}

/** In the user's time zone, as in "15:04:05". */
export function formatClock(time: number): string {
  return new Date(time).toTimeString().slice(0, 8);
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** The first `most` names, and how many more there are. */
export function firstNames(names: readonly string[], most: number): string {
  const more = names.length - most;
  return names.slice(0, most).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Dollars, with enough digits to tell small sums apart. An unknown price is never shown as zero. */
export function formatUsd(usd: number | null): string {
  if (usd === null) return "cost unknown";
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  return tokens < 999_950 ? `${(tokens / 1000).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`;
}

/** Rounded down, so that only all is 100%. */
export function formatShare(share: number): string {
  return `${Math.floor(share * 100 + 1e-9)}%`;
}

export function formatDuration(ms: number): string {
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const twoDigits = (count: number): string => String(count % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}m${twoDigits(seconds)}s` : `${Math.floor(minutes / 60)}h${twoDigits(minutes)}m`;
}

/** A regular expression that matches `text` as it stands. */
export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

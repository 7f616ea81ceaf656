import type { Span } from "./find-text.js";
import { CR, LF, LINE_ENDING } from "./line-endings.js";
import { refuseIfTooLarge } from "./save-file.js";

/**
 * Puts `newText` in each span, where `oldText` matched, and copies every other byte as it is. A line break that both
 * texts have keeps the ending that it had in the file, and an added one takes the local ending.
 */
export function splice(bytes: Buffer, spans: readonly Span[], oldText: string, newText: string): Buffer {
  const oldBreaks = oldText.match(LINE_ENDING) ?? [];
  const localEnding = localEndings(bytes);
  const parts: Buffer[] = [];
  let size = bytes.length;
  let copied = 0;

  for (const { start, end } of spans) {
    const fileBreaks = bytes.toString("latin1", start, end).match(LINE_ENDING) ?? [];
    let index = -1;
    const text = newText.replace(LINE_ENDING, (given) => {
      index++;
      if (given === oldBreaks[index]) return fileBreaks[index] ?? given;
      return given === "\r" ? given : localEnding(end - 1);
    });
    const replacement = Buffer.from(text);
    // Checked as it grows, so that many copies of a long text are never all built.
    size += replacement.length - (end - start);
    refuseIfTooLarge(size, "The edited file");
    parts.push(bytes.subarray(copied, start), replacement);
    copied = end;
  }
  parts.push(bytes.subarray(copied));
  return Buffer.concat(parts);
}

/** Gives the ending of the line that holds a position, for positions in rising order. */
function localEndings(bytes: Buffer): (position: number) => string {
  const lastNewline = bytes.lastIndexOf(LF);
  if (lastNewline === -1) {
    // A bare CR counts as the file's ending only where there is no other kind.
    const ending = bytes.includes(CR) ? "\r" : "\n";
    return () => ending;
  }
  let newline = -1;
  return (position) => {
    if (newline < position) newline = position > lastNewline ? lastNewline : bytes.indexOf(LF, position);
    return bytes[newline - 1] === CR ? "\r\n" : "\n";
  };
}

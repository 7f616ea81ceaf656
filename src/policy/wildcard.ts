/** Whether `text` is the pieces with anything between them. A regular expression could be kept busy for ever. */
export function matchesPieces(text: string, pieces: readonly string[]): boolean {
  const first = pieces[0] ?? "";
  if (pieces.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let rest = text.slice(first.length);
  for (const piece of pieces.slice(1, -1)) {
    const index = rest.indexOf(piece);
    if (index < 0) return false;
    rest = rest.slice(index + piece.length);
  }
  return rest.endsWith(pieces.at(-1) ?? "");
}

/** In `pattern`, `*` stands for any text. */
export function matchesWildcard(text: string, pattern: string): boolean {
  return matchesPieces(text, pattern.split("*"));
}

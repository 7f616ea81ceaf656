/** Where the bracket at `start` is closed, or -1. */
function closingIndex(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) {
      if (char === "\\") at++;
    } else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return at;
  }
  return -1;
}

/** The objects, or else the lists, in some prose, outermost only. */
export function* embeddedJson(text: string, wantsLists: boolean): Generator<unknown> {
  const opening = wantsLists ? /\[/g : /\{\s*["}]/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = closingIndex(text, match.index) + 1;
    if (end === 0) continue;
    try {
      yield JSON.parse(text.slice(match.index, end));
      opening.lastIndex = end;
    } catch {
      // Brackets of another kind, which may still have JSON inside.
    }
  }
}

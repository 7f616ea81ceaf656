// Agents write paths, globs, sums and shell lines outside code spans, where Markdown would take their signs for its
// own. Those are hidden from the parser, each as a control character: `parseVisibly` leaves none of these in a text.

const SIGNS = "|\\&_*~>[";
// oxlint-disable-next-line no-control-regex
const STAND_IN = /[\x01-\x08]/g;
const RUN = /\*+|~+/g;

/** Scripts that put no space between words. */
const UNSPACED = "\\u3000-\\u9fff\\uac00-\\ud7af\\uff00-\\uffef";
const BEFORE_OPENER = new RegExp(`(?:^|[\\s(["'“‘|—–${UNSPACED}])$`);
const AFTER_CLOSER = new RegExp(`^(?:['’]s\\b|[.,;:!?)\\]"'’”]*(?:$|[\\s|—–${UNSPACED}]))`);

function hidden(signs: string): string {
  return signs.replace(/[|\\&_*~>[]/g, (sign) => String.fromCharCode(SIGNS.indexOf(sign) + 1));
}

function opens(run: string, before: string, after: string): boolean {
  return BEFORE_OPENER.test(before) && /^[^\s/,;)]/.test(after) && (run.length > 1 || !after.startsWith("."));
}

function closes(before: string, after: string): boolean {
  return /[^\s/([]/.test(before) && AFTER_CLOSER.test(after);
}

/**
 * Where the runs of stars and tildes in a line are marks: a bullet, a rule or a fence, and a pair of equal runs that
 * stand where a writer puts emphasis. If either of two could have opened it, as in `**pass **kwargs on**`, neither has.
 */
function marksIn(line: string): Set<number> {
  const marks = new Set<number>();
  const openers = new Map<string, number[]>();
  for (const { 0: run, index } of line.matchAll(RUN)) {
    const [before, after] = [line.charAt(index - 1), line.slice(index + run.length, index + run.length + 8)];
    const waiting = openers.get(run) ?? [];
    if (!before.trim() && (!after.charAt(0).trim() || run.startsWith("~~~"))) marks.add(index);
    else if (waiting.length > 0 && closes(before, after)) {
      if (waiting.length === 1) marks.add(waiting[0] as number).add(index);
      openers.delete(run);
    } else if (opens(run, before, after)) openers.set(run, [...waiting.slice(-1), index]);
  }
  return marks;
}

function protectLine(written: string): string {
  const line = written.replace(/(?<!`)(`+)[^`]+\1/g, hidden);
  const marks = marksIn(line);
  return line
    .replace(RUN, (run, at: number) => (marks.has(at) ? run : hidden(run)))
    .replace(/\\\|?|[&_]|(?<=!)\[|(?<!^)\|\|+|>(?:>+|(?=\S))/g, hidden);
}

/** `text` with only those signs left to the parser that are meant as Markdown. */
export function protect(text: string): string {
  return text.split("\n").map(protectLine).join("\n");
}

export function restore(text: string): string {
  return text.replace(STAND_IN, (standIn) => SIGNS.charAt(standIn.charCodeAt(0) - 1));
}

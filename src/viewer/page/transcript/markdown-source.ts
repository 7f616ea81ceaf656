// Agents write paths, globs, sums and shell lines outside code spans, where Markdown would take their signs for its
// own. Those are hidden from the parser, each as a control character: `parseVisibly` leaves none of these in a text.

const SIGNS = "|\\&_*~>[";
// oxlint-disable-next-line no-control-regex
const STAND_IN = /[\x01-\x08]/g;

/** Scripts that put no space between words. */
const UNSPACED = "\\u3000-\\u9fff\\uac00-\\ud7af\\uff00-\\uffef";
const BEFORE_OPENER = new RegExp(`(?:^|[\\s(["'“‘|—–${UNSPACED}])$`);
const AFTER_CLOSER = new RegExp(`^(?:['’]s\\b|[.,;:!?)\\]"'’”]*(?:$|[\\s|—–${UNSPACED}]))`);

function hidden(signs: string): string {
  return signs.replace(/[|\\&_*~>[]/g, (sign) => String.fromCharCode(SIGNS.indexOf(sign) + 1));
}

/** Whether a run of stars or tildes stands where a writer puts emphasis, or alone as a bullet or a rule. */
function isMark(run: string, before: string, after: string): boolean {
  const opens = BEFORE_OPENER.test(before) && !/^[/,;)]/.test(after) && (run.length > 1 || !after.startsWith("."));
  return opens || (!/[/([]$/.test(before) && AFTER_CLOSER.test(after));
}

/** `text` with only those signs left to the parser that are meant as Markdown. */
export function protect(text: string): string {
  return text
    .replace(/\*+|~+/g, (run, at: number) => {
      const end = at + run.length;
      return isMark(run, text.charAt(at - 1), text.slice(end, end + 8)) ? run : hidden(run);
    })
    .replace(/^.*\|.*$/gm, (line) => line.replace(/(?<!`)(`+)[^`]+\1/g, (code) => code.replaceAll("|", hidden("|"))))
    .replace(/\\\|?|[&_]|(?<=!)\[|(?<!^)\|\|+|>(?:>+|(?=\S))/gm, hidden);
}

export function restore(text: string): string {
  return text.replace(STAND_IN, (standIn) => SIGNS.charAt(standIn.charCodeAt(0) - 1));
}

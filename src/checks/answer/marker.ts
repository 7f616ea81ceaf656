const ADJECTIVE = "(?:final|correct|right|best)";
const NOUN = `(?:answers?|${ADJECTIVE} (?:option|choice|result|response)s?)`;
const VERB = "(?:is|are|(?:would|should|must|will) be)";
const MARKER = new RegExp(
  [
    String.raw`\\(?<box>boxed|fbox) ?\{`,
    "<(?<tag>(?:final_)?answer)>",
    String.raw`(?<!\b(?:this|that|your|their|his|her|wrong|incorrect|whose|each|an|other|remaining) )(?<![a-z])${NOUN}(?: to (?:the|this|your) (?:question|problem))?[*_"}]{0,3}(?: ${VERB}\b[*_]{0,3} ?:?| ?[:=:])`,
    String.raw`^[#* ]{0,9}(?:final )?answer[* ]{0,4}$`,
    "答案[是为:\uff1a]{1,2}",
    // Here the answer comes first.
    String.raw`(?<!\S)(?=[*(]{0,3}[a-z][*)]{0,3} is the ${ADJECTIVE} (?:answer|option|choice)\b)`,
    // Anywhere else this is a heading.
    String.raw`####(?=[^\n#]{1,80}\s{0,80}$(?![^]))`,
  ].join("|"),
  "gim",
);
/** As in "the answer is correct", which names none. */
const REMARK =
  /^\W{0,9}(?:indeed )?(?:(?:correct|right)\b|helpful|consistent|reasonable|confirmed|verified|based on|supported|(?:found|obtained|derived|calculated|computed|determined|reached) (?:by|from))/i;

/** As in "If she ate 4, the answer would be 16", which takes back no answer that was given before it. */
function isSupposed(reply: string, { 0: found, index }: RegExpExecArray): boolean {
  const sentence = /[^.!?\n]*$/.exec(reply.slice(Math.max(0, index - 200), index))?.[0] ?? "";
  return /would be/i.test(found) && /\b(?:if|had|otherwise|without)\b/i.test(sentence);
}

/** Where the brace that is open at `start` closes. */
function closingBrace(text: string, start: number): number {
  let depth = 1;
  for (let at = start; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === "{") depth++;
    else if (text[at] === "}" && --depth === 0) return at;
  }
  return text.length;
}

/**
 * What follows the last marker of an answer. What a box or an element holds is a line of its own, with any other boxes
 * that are listed beside it. `isTarget` tells a remark from an answer that reads like one.
 */
export function afterLastMarker(reply: string, isTarget: (remark: string) => boolean): string | undefined {
  const all = [...reply.matchAll(MARKER)].filter(({ 0: found, index }) => {
    const remark = REMARK.exec(reply.slice(index + found.length, index + found.length + 40))?.[0];
    return remark === undefined || isTarget(remark);
  });
  const markers = all.filter((marker, position) => position === 0 || !isSupposed(reply, marker));
  let held: string | undefined;
  let [next, rest] = [0, ""];
  for (const { 0: found, index, groups } of markers.slice(-26).reverse()) {
    const start = index + found.length;
    if (!groups?.box && !groups?.tag) {
      if (held !== undefined) break;
      const text = reply.slice(start);
      // In JSON, the value ends the answer.
      return found.includes('"') ? text.replace(/^\s*(?:"((?:[^"\\\n]|\\.){0,4000})"|([^\s,}[]+))/, "$1$2\n") : text;
    }
    const end = groups.box ? closingBrace(reply, start) : reply.indexOf("</", start) >>> 0;
    if (held === undefined) [held, rest] = [reply.slice(start, end), reply.slice(end).replace(/^.*/, "")];
    else if (
      /^\}(?:[\s$,]|\\[()[\]]|\\text|[{}]|or|and){0,30}$/.test(reply.slice(end, next)) &&
      !held.startsWith(reply.slice(start, end))
    )
      held = `${reply.slice(start, end)} or ${held}`;
    else break;
    next = index;
  }
  return held === undefined ? undefined : `${held}\n${rest}`;
}

import { boldSpans, plainText } from "./markup.js";
import type { Kind, Mention } from "./mention.js";
import { boldOpening, isDenied, mainClause, reconsiders, type Sentence } from "./sentences.js";

/** What a reply gives as its answer: one mention, or several that it lists. */
export interface Chosen {
  text: string;
  mentions: Mention[];
}

function sameValue(one: Mention, other: Mention): boolean {
  return one.values.some((value) => other.values.includes(value));
}

/** The mention at `position`, with all that are listed beside it. */
function groupAt(kind: Kind, text: string, mentions: Mention[], position: number): Chosen {
  const at = (index: number): Mention => mentions[index] as Mention;
  let [first, last] = [position, position];
  while (first > 0 && kind.areListed(text, at(first - 1), at(first))) first--;
  while (last < mentions.length - 1 && kind.areListed(text, at(last), at(last + 1))) last++;
  const group = mentions.slice(first, last + 1);
  if (group.every((mention) => sameValue(mention, at(position))))
    return { text: at(position).text, mentions: [at(position)] };
  return { text: text.slice(at(first).start, at(last).end), mentions: group };
}

function startsWith(text: string, { start }: Mention): boolean {
  return !/[\p{L}\d]/u.test(
    text.slice(0, start).replace(/\b(?:option|choice|about|approximately|exactly|then|therefore)\b/gi, ""),
  );
}

/** A sentence's answer. One that follows a marker starts with it, and any other leads up to it, or has it in bold. */
function chooseIn(kind: Kind, sentence: Sentence, isMarked: boolean): Chosen | undefined {
  for (const text of new Set([mainClause(sentence.text), sentence.text])) {
    const mentions = kind.mentionsIn(text).filter(({ start, end }) => !isDenied(text, start, end));
    const [first] = mentions;
    if (!first) continue;
    const bold = boldSpans(sentence.raw).flatMap((span) => kind.mentionsIn(plainText(span)));
    const isWorkedOut = /^[^,;]*[=≈]/.test(text.slice(first.end)) && !kind.takesFirst;
    const leads = startsWith(text, first) && (isMarked || /^(?:yes|no)$/i.test(first.text));
    let position = mentions.length - 1;
    if ((leads || (isMarked && kind.takesFirst)) && !isWorkedOut) position = 0;
    else if (bold.length === 1 && !/\b(?:but|so)\b|=/.test(sentence.raw.slice(sentence.raw.lastIndexOf("**"))))
      position = mentions.findLastIndex((mention) => mention.text === bold[0]?.text);
    const chosen = groupAt(kind, text, mentions, position === -1 ? mentions.length - 1 : position);
    // An alternative counts wherever in the sentence it is offered: "18 (or 19)".
    const all = kind.mentionsIn(sentence.text).filter(({ start, end }) => !isDenied(sentence.text, start, end));
    const same = all.findIndex(({ start, text }) => start === chosen.mentions[0]?.start && text === chosen.text);
    return same === -1 ? chosen : groupAt(kind, sentence.text, all, same);
  }
  return undefined;
}

/** The mention that a sentence consists of, or that labels it, as in "B) iron". */
function itemOf(kind: Kind, sentence: Sentence | undefined): Mention | undefined {
  if (!sentence) return undefined;
  const { text } = sentence;
  const [first] = kind.mentionsIn(text);
  if (!first || !startsWith(text, first)) return undefined;
  const isLabelled =
    kind.takesFirst && first.text.endsWith(")") && !/^ (?:is|was|has|does)\b/.test(text.slice(first.end));
  return isLabelled || !/[\p{L}\d]/u.test(text.slice(first.end)) ? first : undefined;
}

/** With its neighbour, if the two are items of a list. */
function withNeighbour(kind: Kind, chosen: Chosen, own: Sentence, neighbour: Sentence | undefined): Chosen {
  const [one, other] = [itemOf(kind, own), itemOf(kind, neighbour)];
  const isHedge = /^(?:or|maybe|perhaps|possibly)\b/i.test(own.text)
    ? neighbour && kind.mentionsIn(neighbour.text).at(-1)
    : undefined;
  const rival = isHedge ?? (one && other);
  if (!rival || chosen.mentions.some((mention) => sameValue(mention, rival))) return chosen;
  return { text: `${chosen.text}, ${rival.text}`, mentions: [...chosen.mentions, rival] };
}

/** The answer in `sentences`, which follow a marker or else are the whole reply. */
export function choose(kind: Kind, sentences: Sentence[], isMarked: boolean): Chosen | undefined {
  const [opening, second] = sentences;
  if (!opening) return undefined;
  const isReconsidered = (): boolean =>
    sentences.slice(1).some((sentence) => reconsiders(sentence, kind.mentionsIn(sentence.text).at(-1)?.start ?? 0));
  const standsFirst = (): boolean =>
    ((opening.endsLine || kind.isWord === true) && itemOf(kind, opening) !== undefined && !isReconsidered()) ||
    (kind.isWord === true && boldOpening(sentences) !== undefined);
  const fromOpening = isMarked || standsFirst() ? chooseIn(kind, opening, true) : undefined;
  if (fromOpening) {
    const hedge = second && /^(?:or|maybe|perhaps|possibly)\b/i.test(second.text) && chooseIn(kind, second, false);
    if (hedge) return withNeighbour(kind, hedge, second, opening);
    // After "Answer: B", the other choices may be gone through, each with its label.
    const isExplained = isMarked && second !== undefined && second.text.split(" ").length > 4;
    return isExplained ? fromOpening : withNeighbour(kind, fromOpening, opening, second);
  }
  // "The answer is unknown" is an answer, and "the answer is as follows" is not.
  if (isMarked && !/:$|\b(?:follow|below|first|step|calculat|find|found)/i.test(opening.text)) return undefined;

  for (let index = sentences.length - 1; index >= 0; index--) {
    const sentence = sentences[index] as Sentence;
    const chosen = chooseIn(kind, sentence, false);
    if (chosen) return withNeighbour(kind, chosen, sentence, sentences[index - 1]);
    // A reply that breaks off in its working has come to no answer.
    if (index === sentences.length - 1 && /(?:\p{L} .*){2}[\p{L},]$/u.test(sentence.text.slice(-80))) return undefined;
    if (kind.isWord) return isReconsidered() ? undefined : chooseIn(kind, opening, false);
    // It was last spoken of to be denied.
    if (kind.mentionsIn(sentence.text).length > 0 && !kind.takesFirst) return undefined;
  }
  return undefined;
}

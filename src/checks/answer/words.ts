import { boldSpans, plainText } from "./markup.js";
import { boldOpening, isDenied, reconsiders, type Sentence, sentencesOf } from "./sentences.js";

/** Scripts that put no spaces between words. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const TOKEN = new RegExp(
  String.raw`[${UNSPACED}]|\d+(?:,\d{3})*(?:\.\d+)?(?![\p{L}\d])|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+|[^\s,"'.!\u3002]`,
  "gu",
);
const ARTICLE = /^(?:a|an|the)$/;
/** One of these shows that the words round a target make a sentence, and not a longer answer. */
const GRAMMAR = new RegExp(
  `^(?:is|are|was|were|be|has|have|it|its|i|we|you|he|she|they|that|this|of|in|on|at|by|to|with|for|from|as|so|not|because|since|which|[:—(=${UNSPACED}])$`,
  "u",
);
const ALTERNATIVE = /^(?:or|either|vs|versus|whether)$/;
/** As in "(B)", "b)" or "2.". */
const NUMBERING = /(?<!\S)(?:\(?[A-Za-z\d]\)|\d{1,2}\.)(?![^\s,])/;
const ITEM = String.raw`[\p{L}\d"'-]+(?: [\p{L}\d"'-]+)?`;
const LISTED_BEFORE = new RegExp(
  String.raw`(?:[\p{L}\d"'],? (?:and|&)|, ${ITEM},|\b(?:is|are|be|of|:) ${ITEM},|;|\p{L} ?/) ?["']?$`,
  "u",
);
const LISTED_AFTER = new RegExp(
  String.raw`^["']?(?:,? (?:and|&) ${ITEM}(?:[,.!]|$| (?:are|were)\b)|, ${ITEM}(?:,| and\b)|; ${ITEM}(?:[;.]|$)| ?/)`,
  "u",
);

/** The start of a clause that gives a reason or a contrast, and is still open. "…, which is X" names an answer. */
const ASIDE =
  /(?:[,;] (?:because|since|although|(?:even )?though|while|whereas|near|which(?! (?:is|was|means|gives) (?:an? |the )?["']?$))|^(?:although|though|while|whereas))\b(?:(?!\b(?:so|thus|therefore)\b)[^,;:])*$/i;

interface Token {
  text: string;
  start: number;
  end: number;
}

/** Words, numbers and single symbols. Commas, quotes and full stops are none. */
function tokensOf(text: string): Token[] {
  return Array.from(text.matchAll(TOKEN), ({ 0: found, index }) => {
    const isNumber = /^\d[\d,.]*$/.test(found);
    const plain = isNumber ? found.replaceAll(",", "").replace(/(\.\d*[1-9])0+$|\.0+$/, "$1") : found.toLowerCase();
    return { text: plain, start: index, end: index + found.length };
  });
}

function withoutArticle(tokens: Token[]): Token[] {
  return tokens.length > 1 && ARTICLE.test(tokens[0]?.text ?? "") ? tokens.slice(1) : tokens;
}

function isAt(tokens: Token[], wanted: Token[], from: number): boolean {
  return wanted.every(({ text }, index) => tokens[from + index]?.text === text);
}

function equals(text: string, target: string): boolean {
  const [tokens, wanted] = [tokensOf(text), tokensOf(target)];
  if (wanted.length === 0) return text === target;
  const areSame = (one: Token[], other: Token[]): boolean => one.length === other.length && isAt(one, other, 0);
  const isShort = withoutArticle(wanted).length <= 3;
  return areSame(tokens, wanted) || (isShort && areSame(withoutArticle(tokens), withoutArticle(wanted)));
}

/** Whether a sentence gives `target`: whole, not denied, not in an aside, and not as one of several. */
function states(text: string, target: string): boolean {
  if (equals(text, target)) return true;
  const [tokens, wanted] = [tokensOf(text), tokensOf(target)];
  const from = tokens.findLastIndex((_, index) => isAt(tokens, wanted, index));
  if (from === -1 || wanted.length === 0 || text.endsWith("?")) return false;
  const to = from + wanted.length;
  const others = [...tokens.slice(0, from), ...tokens.slice(to)].map((token) => token.text);
  const [start, end] = [tokens[from]?.start ?? 0, tokens[to - 1]?.end ?? 0];
  const [before, after] = [text.slice(Math.max(0, start - 120), start), text.slice(end, end + 120)];

  const hasWords = /[\p{L}\p{N}]/u.test(target);
  const isPart = hasWords
    ? /(?:\S-|\d[.:]|[+*^×] ?|^-| -)$/.test(before) || /^(?:-\S|[.:]\d| ?[+*^×#]| - \d)/.test(after)
    : !/\p{L}:? ["']?$/u.test(before) || /^ ?[^\p{L}\s,."']/u.test(after);
  const isProse = others.some((word) => GRAMMAR.test(word)) || /^\p{Lu}.* \p{Ll}.*[.!]$/u.test(text);
  const isMenu = `${before} ${after}`.split(NUMBERING).length > 2;
  const isListed =
    isMenu || others.some((word) => ALTERNATIVE.test(word)) || LISTED_BEFORE.test(before) || LISTED_AFTER.test(after);
  const isAbsent = /\bno $/i.test(before) || /^["']? (?:is not|isn't|was not|wasn't)\b/i.test(after);
  const isOverruled = /\b(?:but|however|though)\b.*\b(?:it is|it's|actually|really|in fact)\b/i.test(after);
  const isAside = ASIDE.test(before) || (/\w \($/.test(before) && /^ (?:is|was|has|would)\b/.test(after));
  return isProse && !isPart && !isListed && !isAbsent && !isOverruled && !isAside && !isDenied(text, start, end);
}

/** A few words that stand alone, as the items of a list do. */
function isItem(sentence: Sentence | undefined): boolean {
  const tokens = tokensOf(sentence?.text.replace(NUMBERING, "") ?? "");
  const isRemark = /[:!?]$|^(?:sure|ok|okay|done|yes|well|hmm|let)\b/i.test(sentence?.text ?? "");
  const isBulleted = /^\s*(?:[-*+•]|\(?\w{1,2}[.)]) /.test(sentence?.raw ?? "");
  return (
    sentence !== undefined &&
    tokens.length <= (isBulleted ? 6 : 2) &&
    !isRemark &&
    !tokens.some(({ text }) => GRAMMAR.test(text))
  );
}

function hedges(sentence: Sentence | undefined): boolean {
  return /^(?:or|maybe|perhaps|possibly)\b/i.test(sentence?.text ?? "");
}

/** Looks for a target of words or symbols in `sentences`, which follow a marker or else are the whole reply. */
export function findWords(
  target: string,
  sentences: Sentence[],
  isMarked: boolean,
): { text: string; pass: boolean } | undefined {
  const length = Math.max(1, sentencesOf(target).length);
  const wanted =
    sentencesOf(target)
      .map(({ text }) => text)
      .join(" ") || target;
  const judge = (from: number, neighbour: Sentence | undefined): { text: string; pass: boolean } => {
    const own = sentences.slice(from, from + length);
    const text = own.map((sentence) => sentence.text).join(" ");
    const isListed =
      (isItem(own[0]) && isItem(neighbour) && !equals(neighbour?.text ?? "", text)) ||
      (from === 0 && hedges(neighbour));
    return isListed ? { text: `${text}, ${neighbour?.text}`, pass: false } : { text, pass: states(text, wanted) };
  };
  const [opening] = sentences;
  if (!opening) return undefined;
  const first = judge(0, sentences[length]);
  if (isMarked && !opening.text.endsWith(":")) return first;
  if (length === 1 && boldOpening(sentences)) return first;
  const from = Math.max(0, sentences.length - length);
  const closing = judge(from, sentences[from - 1]);
  if (closing.pass || from === 0) return closing;
  // An answer may come first, alone or in bold, with its reasons after it.
  const bold = sentences.flatMap(({ raw }) => boldSpans(raw));
  const isBold = bold.length === 1 && /\*\*\W*$/.test(opening.raw) && equals(plainText(bold[0] ?? ""), wanted);
  const standsFirst =
    (isBold || equals(first.text, wanted)) && !sentences.slice(1).some((sentence) => reconsiders(sentence));
  return standsFirst && first.pass ? first : closing;
}

import { boldSpans, plainText } from "./markup.js";

/** Of a longer sentence only one end is read, which keeps every search linear. */
export const MAX_SENTENCE_CHARS = 4000;

const BREAK = /\n|(?<!\b(?:Mrs?|Ms|Dr|St|Mt|Jr|vs|approx|e\.g|i\.e))[.!?][*_"'”)$]{0,4}[ \t]|[\u3002\uff01\uff1f]/g;
/** The full stop of "John F. Kennedy". */
const NO_BREAK = /(?:\p{Lu}\p{Ll}+ \p{Lu}|\p{Lu}\.\p{Lu})\. $/u;
const LABELLED = /(?:Option|Choice|Answer) \p{Lu}\. $/u;
const COURTESY =
  /^(?:(?:please )?let me know|(?:i )?hope (?:this|that)|feel free|if you (?:need|have|want|would|'d)|happy to help|thanks?\b|good luck)|(?:\S+ ){2}.*\?$/i;
const RETRACTION =
  /^(?:(?:but|oh|hmm),? )?(?:wait\W+no|no\W+wait|actually|correction|on second thought|sorry|oops|scratch that|my mistake|i was wrong|(?:wait\W+)?(?:that|this)(?: is| was|'s) (?:wrong|incorrect|not (?:right|correct)))\b/i;

const TURN = /\b(?:but|however|wait|instead|rather|so|therefore|thus|hence)\b/i;

export interface Sentence {
  raw: string;
  /** With no markup. */
  text: string;
  endsLine: boolean;
}

/** Those that say something: no rules, fences or empty lines. */
export function sentencesOf(passage: string): Sentence[] {
  const sentences: Sentence[] = [];
  let from = 0;
  const add = (to: number): void => {
    const raw = passage.slice(Math.max(from, to - MAX_SENTENCE_CHARS), to);
    const text = /^\s*(?:```\w*|[-*_=]{3,}|[*_]+)\s*$/.test(raw) ? "" : plainText(raw);
    const endsLine = to === passage.length || raw.endsWith("\n") || passage[to] === "\n";
    if (text) sentences.push({ raw, text, endsLine });
    from = to;
  };
  for (const { 0: found, index } of passage.matchAll(BREAK)) {
    const to = index + found.length;
    const ending = passage.slice(Math.max(from, to - 40), to);
    const startsItem =
      /^\s*\d{1,2}\. $/.test(ending) &&
      (from > 0 ? passage[from - 1] === "\n" : /\n\s*2\. /.test(passage.slice(0, MAX_SENTENCE_CHARS)));
    if (!startsItem && (!NO_BREAK.test(ending) || LABELLED.test(ending))) add(to);
  }
  add(passage.length);
  return sentences;
}

/** Less the questions and offers of help with which a reply closes. */
export function withoutCourtesies(sentences: Sentence[]): Sentence[] {
  const isCourtesy = ({ text }: Sentence): boolean => COURTESY.test(text.slice(0, 300));
  return sentences.slice(0, sentences.findLastIndex((sentence) => !isCourtesy(sentence)) + 1);
}

/** Whether it takes back what came before. */
export function retracts({ text }: Sentence): boolean {
  return RETRACTION.test(text);
}

/** Whether it takes back what came before, or turns to a conclusion of its own ahead of `position`. */
export function reconsiders(sentence: Sentence, position = sentence.text.length): boolean {
  const { text } = sentence;
  return retracts(sentence) || /^wait\b/i.test(text) || TURN.test(text.slice(0, position));
}

/** The answer of a reply that opens with "It is **X**.", has nothing else in bold, and only explains after that. */
export function boldOpening([opening, ...rest]: Sentence[]): Sentence | undefined {
  const isStated = /\b(?:is|are|was|were) (?:an? |the )?\*\*[^*]+\*\*\.\s*$/.test(opening?.raw ?? "");
  const isOnlyBold = (): boolean => [opening, ...rest].flatMap((each) => boldSpans(each?.raw ?? "")).length === 1;
  return isStated && isOnlyBold() && !rest.some((sentence) => reconsiders(sentence)) ? opening : undefined;
}

const DENIAL =
  /\b(?:not|never|cannot|neither|nor|no longer|except|unlike|rather than|instead of|other than)\b|n't\b|不|没/i;
const CLAUSE_BREAK = /[,;:—\uff0c]| - |\b(?:but|so|because|since|therefore|thus|hence|then|and|which|that|who)\b/i;
const DOUBT =
  /\b(?:not|n't|never) (?:think|believe|true|say|sure|the case)\b|n't (?:think|believe|true|say|sure)\b|\b(?:doubt|whether)\b/i;
const REJECTION =
  /^["')]* (?:(?:is|was|are|would be) (?:wrong|incorrect)|(?:is not|isn't|was not|wasn't|cannot be|can't be) (?:the|it|right|correct))\b/i;

/** Whether the clause that holds `text` from `start` to `end` says that this is not so. */
export function isDenied(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 200), start);
  const clause = before.split(CLAUSE_BREAK).at(-1) ?? "";
  const isDoubted = DOUBT.test(before.split(/[,;:]|\bbut\b/).at(-1) ?? "");
  return isDoubted || DENIAL.test(clause) || REJECTION.test(text.slice(end, end + 40));
}

/** A sentence less its reasons and concessions: in brackets, or after "because" or "although". */
export function mainClause(text: string): string {
  return text
    .replace(/ \((?![A-Za-z]\))[^()]{3,200}\)/g, "")
    .replace(/(?<=\S),? (?:because|since|as|given that|which|although|(?:even )?though) .*/, "");
}

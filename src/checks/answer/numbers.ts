import { areAlternatives, areJoined, type Kind, type Mention } from "./mention.js";

const SMALL =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(
    " ",
  );
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const SCALES: Record<string, number> = { hundred: 2, thousand: 3, k: 3, million: 6, billion: 9, trillion: 12 };

const DECIMAL = String.raw`(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+`;
const CURRENCIES = "€£¥₹";
const TIMES = "×x*";
const NUMBER = new RegExp(
  // A minus that follows a word or a number is a hyphen, or takes away.
  String.raw`(?<sign>(?<![\w)%-])-[${CURRENCIES}]?)?(?:(?<![A-Za-z_\d])(?:(?<whole>\d+) (?=\d+/\d))?(?<digits>${DECIMAL})` +
    String.raw`(?:(?:e| ?[${TIMES}] ?10\^)(?<power>[-+]?\d{1,3})(?!\w))?(?: ?/ ?(?<divisor>${DECIMAL}))?` +
    String.raw`|\b(?:(?<tens>${TENS.join("|")})(?:[- ](?<unit>${SMALL.slice(1, 10).join("|")}))?|(?<small>${SMALL.join("|")}))\b)` +
    String.raw`(?: ?(?<scale>hundred|thousand|million|billion|trillion)\b|(?<k>k)\b)?(?<percent> ?%| percent\b)?`,
  "gi",
);
/** What makes a number part of a formula, a date, a time, a version or a name. */
const FORMULA_BEFORE = /(?:[\d)%] ?[-+×*/^÷–]|\d x|\d[:.]|[√^±/]\(?) ?$/;
const FORMULA_AFTER = /^(?: ?[-+×*/^÷–±] ?[\d(]| x \d|[:.]\d| ?[√π^\\]|[a-z]+\d)/i;
const MONTH_BEFORE = /\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? $/;
const BOUND = /(?:(?:more|less|fewer|greater) than|negative|minus|[<>≠]) ?$/i;

function greatestDivisor(a: bigint, b: bigint): bigint {
  while (b !== 0n) [a, b] = [b, a % b];
  return a;
}

/** As a fraction, since floats would round long numbers together. */
function fractionOf(decimal: string): [bigint, bigint] {
  const [whole = "", places = ""] = decimal.replaceAll(",", "").split(".");
  return [BigInt(whole + places), 10n ** BigInt(places.length)];
}

function valuesOf(parts: Record<string, string | undefined>, isNegative: boolean): string[] {
  const { whole = "0", power = "0", divisor = "1", tens, unit, small, scale, k, percent } = parts;
  const spelt = (): number =>
    (tens ? (TENS.indexOf(tens.toLowerCase()) + 2) * 10 : 0) + SMALL.indexOf((unit ?? small ?? "zero").toLowerCase());
  const digits = parts.digits ?? String(spelt());
  // Leading zeros make a code: 007 is not 7.
  if (/^0\d/.test(digits) || digits.length + divisor.length > 400) return [digits];
  const [[a, b], [c, d]] = [fractionOf(digits), fractionOf(divisor)];
  if (c === 0n) return [];
  const exponent = Number(power) + (SCALES[(scale ?? k ?? "").toLowerCase()] ?? 0);
  // 50% answers both "what percentage" and "what share".
  return (percent ? [exponent, exponent - 2] : [exponent]).map((shift) => {
    const top = (BigInt(whole) * b * c + a * d) * 10n ** BigInt(Math.max(0, shift));
    const bottom = b * c * 10n ** BigInt(Math.max(0, -shift));
    const common = greatestDivisor(top, bottom);
    return `${(isNegative ? -top : top) / common}/${bottom / common}`;
  });
}

function mentionsIn(sentence: string): Mention[] {
  const all = [...sentence.matchAll(NUMBER)].flatMap(({ 0: text, index: start, groups = {} }) => {
    const end = start + text.length;
    const [before, after] = [sentence.slice(Math.max(0, start - 16), start), sentence.slice(end, end + 12)];
    // The power of a unit, as in cm^2, and a footnote.
    if (/[a-z]{2}\^$|\bm\^$/i.test(before) || (/\S ?\[$/.test(before) && after.startsWith("]"))) return [];
    // The day in "May 8, 1945" is not listed beside its year.
    if (MONTH_BEFORE.test(before) && /^(?:st|nd|rd|th)?, \d{4}\b/.test(after)) return [];
    const isSpelt = groups.digits === undefined;
    if (isSpelt && (/\b(?:the|this|that|each|no|which|any) $/i.test(before) || /^(?:-| of\b)/.test(after))) return [];
    const bound = BOUND.exec(before)?.[0] ?? "";
    const isNegated = /^(?:negative|minus)/i.test(bound);
    const isValue = !FORMULA_BEFORE.test(before) && !FORMULA_AFTER.test(after) && (!bound || isNegated);
    const values = isValue ? valuesOf(groups, isNegated || groups.sign !== undefined) : [];
    return [{ text, start, end, values, isSpelt }];
  });
  return all.some(({ isSpelt }) => !isSpelt) ? all.filter(({ isSpelt }) => !isSpelt) : all;
}

function areListed(sentence: string, first: Mention, second: Mention): boolean {
  if (areJoined(sentence, first, second)) return true;
  // "120 minutes, or 2 hours" is one answer.
  const [one, other] = [first, second].map(({ end }) => /^ (?!or\b)([a-z]+)/i.exec(sentence.slice(end, end + 30))?.[1]);
  return areAlternatives(sentence, first, second) && (!one || !other || one === other);
}

export const NUMBERS: Kind = { name: "number", mentionsIn, areListed };

/** The values of a target that is a number and nothing else. */
export function numberTarget(target: string): string[] | undefined {
  const bare = target.replace(/^[+€£¥₹]|[.°]$/g, "");
  const [only] = /\d/.test(bare) ? mentionsIn(bare) : [];
  return only?.text === bare && only.values.length > 0 ? only.values.slice(0, 1) : undefined;
}

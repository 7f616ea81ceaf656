import type { Value } from "../../config/data/value.js";

export const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** What a row offers. `labels` are the dataset's own names for them, if it has any. */
export interface Choices {
  texts: string[];
  labels: string[];
}

/** A list, text between commas, or `{ text: [...], label: [...] }`. */
export function readChoices(choices: Value): Choices {
  const list = choices.get("text") ?? choices;
  const textsOf = (items: Value | undefined): string[] => items?.items().map((item) => item.text("a choice")) ?? [];
  const texts = list.isList
    ? textsOf(list)
    : list
        .text("choices")
        .split(",")
        .map((option) => option.trim());
  if (texts.length === 1 || texts.length > LETTERS.length) choices.fail("choices must be a list of 2 to 26.");
  return { texts, labels: textsOf(choices.get("label")) };
}

/**
 * The number of the first choice, if a dataset's targets are the numbers of choices. One row cannot tell: a target of 2
 * may be the choice "2", the second or the third.
 */
export function firstNumberOf(rows: { choices: Choices; target: Value }[]): number | undefined {
  const numbers = rows
    .filter(({ choices }) => choices.texts.length > 0 && choices.labels.length === 0)
    .flatMap(({ choices: { texts }, target }) =>
      target.items().map((item) => ({ item, texts, text: item.cell().trim() })),
    );
  const [first] = numbers;
  if (!first || numbers.some(({ text, texts }) => !/^\d+$/.test(text) || Number(text) > texts.length)) return undefined;
  if (numbers.every(({ text, texts }) => texts.includes(text))) return undefined;
  const hasZero = numbers.some(({ text }) => Number(text) === 0);
  if (hasZero !== numbers.some(({ text, texts }) => Number(text) === texts.length)) return hasZero ? 0 : 1;
  return first.item.fail(
    "the targets are numbers of choices, but do not show whether the first is 0 or 1. Give letters.",
  );
}

/** The letters of the right choices. */
export function lettersOf(target: Value, { texts, labels }: Choices, firstNumber: number | undefined): string[] {
  const offered = Array.from(LETTERS.slice(0, texts.length));
  const letters = target.items().flatMap((item) => {
    const text = item.text("target").trim();
    const letter =
      offered[labels.indexOf(text)] ??
      (firstNumber === undefined ? undefined : offered[Number(text) - firstNumber]) ??
      offered.find((one) => one === text) ??
      offered[texts.indexOf(text)] ??
      offered.find((one) => one === text.replace(/^\((.)\)$/, "$1").toUpperCase());
    if (letter) return [letter];
    const several = Array.from(text.replace(/[, ]/g, ""));
    if (several.length > 1 && several.every((one) => offered.includes(one))) return several;
    return item.fail(`the target ${JSON.stringify(text)} is neither a choice nor the letter of one.`);
  });
  return [...new Set(letters)];
}

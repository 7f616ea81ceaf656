/** Digits, with the points and commas between them. A minus that follows a word or number is a hyphen. */
const NUMERAL = /((?<![\p{L}\p{N})%-])[-−][$€£]?)?((?:(?<![\p{L}\p{N}.])\.)?\d+(?:[.,]\d+)*)/gu;
const NUMBER = /^([-−+]?)(\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?$/;

interface Decimal {
  /** The same however the number is written. Text, since a float would round long numbers together. */
  value: string;
  /** The digits before the point, as written. */
  whole: string;
}

function readDecimal(text: string): Decimal | undefined {
  const match = NUMBER.exec(text);
  if (!match || !/\d/.test(text)) return undefined;
  const [, sign, whole = "", fraction = ""] = match;
  const size = `${whole.replaceAll(",", "").replace(/^0+/, "")}.${fraction.replace(/(?<!0)0+$/, "")}`;
  const isNegative = (sign === "-" || sign === "−") && size !== ".";
  return { value: isNegative ? `-${size}` : size, whole };
}

function* decimalsIn(text: string): Generator<Decimal> {
  for (const match of text.matchAll(NUMERAL)) {
    const [found, minus, digits = ""] = match;
    const end = match.index + found.length;
    // A unit may follow, as in 7kg, but digits inside a name, a hash or 7e3 are not a number of their own.
    const isInName =
      /[A-Za-z_]/.test(text.charAt(match.index - 1)) || /^([a-z]+|e[-+])\d/i.test(text.slice(end, end + 8));
    if (isInName) continue;
    const signed = minus ? `-${digits}` : digits;
    // Commas that do not group thousands make a list.
    for (const part of NUMBER.test(signed) ? [signed] : signed.split(",")) {
      const decimal = readDecimal(part);
      if (decimal) yield decimal;
    }
  }
}

/** Whether `text` holds the number `wanted`, and not merely its digits. Undefined if `wanted` is no number. */
export function holdsNumber(text: string, wanted: string): boolean | undefined {
  const target = readDecimal(wanted.trim());
  if (!target) return undefined;
  for (const { value, whole } of decimalsIn(text)) {
    // Leading zeros make a code: 007 is not 7.
    const isCode = /^0\d/.test(whole) || /^0\d/.test(target.whole);
    if (value === target.value && (!isCode || whole === target.whole)) return true;
  }
  return false;
}

import { UsageError } from "../base/errors.js";

interface Notation {
  /** What each way of marking the unit multiplies by. `#` stands for the digits. */
  units: Record<string, number>;
  examples: string;
}

const COUNT: Notation = { units: { "#k": 1e3, "#m": 1e6 }, examples: "16, 1000 or 200k" };

/** By an option's placeholder. Each has its own units, so that `5m` is never five million seconds. */
const NOTATIONS: Record<string, Notation> = {
  usd: { units: { "$#": 1, "#$": 1, "#usd": 1, "#k": 1e3, "$#k": 1e3 }, examples: "5 or 0.50" },
  seconds: { units: { "#ms": 0.001, "#s": 1, "#m": 60, "#min": 60, "#h": 3600 }, examples: "90, 1.5, 5m or 2h" },
  share: { units: { "#%": 0.01 }, examples: "0.2 or 20%" },
};

const PARTS = /^(\$?)(-?[\d.][\d.,_]*(?:e[+-]?\d+)?) ?([a-z$%]*)$/;
/** Separators count only between groups of three digits. */
const DIGITS = /^-?(\d*|[1-9]\d{0,2}([,_]\d{3})+)(\.\d+)?(e[+-]?\d+)?$/;
/** One in some countries, and a thousand in others. */
const DOTTED_THOUSANDS = /^[1-9]\d{0,2}\.000$/;

/** Reads a number as people type it, and refuses to guess. `source` is the flag or variable that gave it. */
export function parseNumber(text: string, source: string, placeholder = "n"): number {
  const { units, examples } = NOTATIONS[placeholder] ?? COUNT;
  const [, before = "", digits = "", after = ""] = PARTS.exec(text.trim().toLowerCase()) ?? [];
  const scale = before || after ? units[`${before}#${after}`] : 1;
  if (!/\d/.test(digits) || scale === undefined)
    throw new UsageError(`${source} takes a number, such as ${examples}, not "${text}".`);
  if (!DIGITS.test(digits) || DOTTED_THOUSANDS.test(digits)) {
    throw new UsageError(
      `${source}: "${text}" is ambiguous. Write a point before decimals and nothing between thousands, as in 1.5 or 1500.`,
    );
  }
  // Rounding keeps 1.1k a whole number.
  return Number((Number(digits.replace(/[,_]/g, "")) * scale).toPrecision(15));
}

/** A new value for a limit of a live run. `none` lifts it. */
export function parseLimit(name: string, text: string, source: string): number | null {
  return /^\s*none\s*$/i.test(text) ? null : parseNumber(text, source, name.endsWith("Usd") ? "usd" : "n");
}

export function parsePositiveWhole(text: string, source: string): number {
  const value = parseNumber(text, source);
  if (Number.isInteger(value) && value > 0) return value;
  throw new UsageError(`${source} must be a whole number above 0, not ${text}.`);
}

const HOUR_MS = 3_600_000;
const AGE_UNITS: [RegExp, number][] = [
  [/^s(ec(ond)?s?)?$/, 1000],
  [/^min(ute)?s?$/, 60_000],
  [/^h((ou)?rs?)?$/, HOUR_MS],
  [/^d(ays?)?$/, 24 * HOUR_MS],
  [/^w((ee)?ks?)?$/, 7 * 24 * HOUR_MS],
  [/^mo(nths?)?$/, 30 * 24 * HOUR_MS],
  [/^y((ea)?rs?)?$/, 365 * 24 * HOUR_MS],
];

/** In milliseconds. What is deleted depends on it, so a bare number is refused, and so is `6m`: minutes or months? */
export function parseAge(text: string, source: string): number {
  const [, count = "", unit = ""] = /^(\d+(?:\.\d{1,2})?) *([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  if (unit === "m") throw new UsageError(`${source}: "${text}" is ambiguous. Write ${count}min or ${count}mo.`);
  const unitMs = AGE_UNITS.find(([name]) => name.test(unit))?.[1];
  if (unitMs === undefined)
    throw new UsageError(`${source} takes an age, such as 30d, 12h or "2 weeks", not "${text}".`);
  return Number(count) * unitMs;
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new UsageError(`--port takes a number from 0 to 65535, not "${text}".`);
}

import { escapePattern } from "./text.js";

/** Gives a value in which every path under one of some folders is under its counterpart. */
export type Rewrite = <Value>(value: Value) => Value;

export function rewriting(counterparts: ReadonlyMap<string, string>): Rewrite {
  const longestFirst = [...counterparts.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(`(?<![\\w.-])(?:${longestFirst.map(escapePattern).join("|")})(?![\\w-]|\\.\\w)`, "g");
  const rewrite = (value: unknown): unknown => {
    if (typeof value === "string") return value.replace(pattern, (folder) => counterparts.get(folder) as string);
    if (Array.isArray(value)) return value.map(rewrite);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, rewrite(inner)]));
  };
  return rewrite as Rewrite;
}

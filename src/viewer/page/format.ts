import { formatDuration } from "../../base/text.js";
import { moodOf, type StatusWord } from "../../runs/names.js";
import type { AgentRow } from "../protocol.js";

export function isAtWork({ status }: AgentRow): boolean {
  return ["busy", "idle"].includes(moodOf(status));
}

export function isFailure(word: StatusWord): boolean {
  return moodOf(word) === "bad" || word === "errored";
}

/** For an axis, which can be zoomed to the millisecond. */
export function axisTime(ms: number): string {
  return ms < 999.5 ? `${Math.round(ms)}ms` : formatDuration(ms);
}

/** Relative to the run's folder, when inside it. */
export function shortPath(path: string, cwd: string): string {
  return path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
}

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function dateTime(time: Date | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

export function largest(numbers: readonly number[]): number {
  return numbers.reduce((most, each) => Math.max(most, each), 0);
}

/** Round values from `from` to `to`, at most about `most` of them. */
export function ticks(from: number, to: number, most: number, unit?: "time"): number[] {
  const least = (to - from) / Math.max(1, most);
  if (!(least > 0)) return [from];
  const base = unit && least > 3_600_000 ? 3_600_000 : unit && least > 30_000 ? 60_000 : 1;
  const power = base * 10 ** Math.floor(Math.log10(least / base));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least) ?? least;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

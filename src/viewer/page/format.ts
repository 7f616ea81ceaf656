import { formatDuration, formatUsd } from "../../base/text.js";
import type { AgentRow, AttemptOutcome, RunSummary } from "../protocol.js";

export type Tone = "bad" | "warn" | "busy" | "idle" | "good";

export function toneOf(status: RunSummary["status"]): Tone {
  if (status === "completed") return "good";
  if (status === "running" || status === "waiting") return "busy";
  if (status === "paused" || status === "cancelled") return "warn";
  return status === "queued" ? "idle" : "bad";
}

export function isAtWork({ status }: AgentRow): boolean {
  return ["busy", "idle"].includes(toneOf(status));
}

export function isFailure(outcome: AttemptOutcome | undefined): boolean {
  return outcome === "failed" || outcome === "errored";
}

/** An attempt that failed its checks counts as a failure, though its agent completed. */
export function toneOfRow({ status, verdict }: AgentRow): Tone {
  return status === "completed" && isFailure(verdict?.outcome) ? "bad" : toneOf(status);
}

export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function nameOf({ number, label }: AgentRow): string {
  return number === 0 ? label : `#${number} ${label}`;
}

/** Down to the millisecond, as a timeline can be zoomed that far. */
export function duration(ms: number): string {
  return ms < 999.5 ? `${Math.round(ms)}ms` : formatDuration(ms);
}

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function compact(value: number): string {
  return compactFormat.format(value).replace("K", "k");
}

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function dateTime(time: Date | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function usd(amount: number | null): string {
  return amount === null ? "unknown" : formatUsd(amount);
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

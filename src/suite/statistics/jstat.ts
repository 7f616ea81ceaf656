import { createRequire } from "node:module";

interface JStat {
  normal: { inv(probability: number, mean: number, deviation: number): number };
  studentt: { inv(probability: number, degreesOfFreedom: number): number };
  sum(values: readonly number[]): number;
  mean(values: readonly number[]): number;
}

let loaded: JStat | undefined;

/** Loaded on first use, so that a program that runs no suite does not pay for it. */
export function jStat(): JStat {
  return (loaded ??= createRequire(import.meta.url)("jstat") as JStat);
}

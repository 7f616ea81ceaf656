import type { CommonOptions } from "../../index.js";

/** Talks with the parent on the terminal, in a new run or in the one that `start.resume` names. */
export function converse(_settings: CommonOptions, _start: { resume?: string; prompt?: string }): Promise<void> {
  return Promise.resolve();
}

import { UsageError } from "../../base/errors.js";

/** A value takes some hundred bytes once it is read, however few it is written in. */
const MAX_VALUES = 2_000_000;

/** Counts the values of one file as it is parsed, and refuses the file before they fill the memory. */
export class ValueCount {
  total = 0;

  constructor(private readonly path: string) {}

  add(count = 1): void {
    this.total += count;
    if (this.total <= MAX_VALUES) return;
    throw new UsageError(
      `${this.path}:1: holds over ${MAX_VALUES} values, counting each cell, and all that an alias stands for. Keep only the rows and columns that you need.`,
    );
  }
}

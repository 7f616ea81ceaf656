import { fillItem, namesItem } from "../base/fill-item.js";
import type { Snapshot } from "../transcript/workspace-records.js";
import type { LandResult } from "./options.js";
import type { LandOptions } from "./work.js";

/** Work that waits to be merged. */
export class Submission {
  readonly result: Promise<LandResult>;
  /** How often the files that it changes were different by the time it had passed. */
  timesOvertaken = 0;
  #settled = false;
  #committed = false;
  #resolve!: (result: LandResult) => void;
  #reject!: (error: unknown) => void;
  readonly #withdraw = (): void => {
    if (!this.#committed) this.fail(this.options.signal.reason);
  };

  /** `work` is a child of `base`, or `base` itself if the agent changed nothing. */
  constructor(
    readonly agent: string,
    readonly base: Snapshot,
    readonly work: Snapshot,
    readonly options: LandOptions,
    /** Names the group of refused changes that it is tried with. Their agents have left, so nothing is sent back. */
    readonly group?: symbol,
  ) {
    this.result = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    if (options.signal.aborted) this.#withdraw();
    else options.signal.addEventListener("abort", this.#withdraw);
  }

  /** Those of its checks that are about its own item. */
  get itemChecks(): string[] {
    const { verify, item = "" } = this.options;
    return verify.filter(namesItem).map((command) => fillItem(command, item));
  }

  get waiting(): boolean {
    return !this.#settled;
  }

  /** While files change for its sake it cannot be withdrawn, or its agent would be told that nothing had happened. */
  setCommitted(committed: boolean): void {
    this.#committed = committed;
    if (this.options.signal.aborted) this.#withdraw();
  }

  finish(result: LandResult): void {
    this.#settle();
    this.#resolve(result);
  }

  fail(error: unknown): void {
    this.#settle();
    this.#reject(error);
  }

  #settle(): void {
    this.#settled = true;
    this.options.signal.removeEventListener("abort", this.#withdraw);
  }
}

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LineWriter, StorageError } from "../../transcript/jsonl.js";
import type { Parcel } from "./courier.js";

/** The API takes 100,000 requests and 256 MB. */
const MAX_REQUESTS = 50_000;
const MAX_BYTES = 128 * 2 ** 20;
/** A batch goes when no child can add to it, when none has for a while, or when it has been open for long. */
const DUE = { settledMs: 100, quietMs: 2000, openMs: 60_000 };

/** Gathers the requests of the next batch for one provider. They wait on disk, since thousands of histories may. */
export class Outbox {
  readonly #folder: string;
  readonly #isAnyoneAtWork: () => boolean;
  readonly #send: (parcels: Parcel[]) => Promise<void>;
  readonly #parcels = new Map<number, Parcel>();
  #file: LineWriter | undefined;
  #bytes = 0;
  readonly #times = { first: 0, last: 0 };
  #timer: NodeJS.Timeout | undefined;

  constructor(folder: string, isAnyoneAtWork: () => boolean, send: (parcels: Parcel[]) => Promise<void>) {
    this.#folder = folder;
    this.#isAnyoneAtWork = isAnyoneAtWork;
    this.#send = send;
  }

  add(permit: number, params: string): void {
    if (this.#bytes + Buffer.byteLength(params) > MAX_BYTES || this.#parcels.size >= MAX_REQUESTS) this.#flush();
    const now = performance.now();
    if (!this.#file) {
      try {
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      } catch (error) {
        throw new StorageError(this.#folder, error);
      }
      this.#file = new LineWriter(join(this.#folder, `${permit}.requests`));
      this.#times.first = now;
      this.#timer = setInterval(() => this.#isDue() && this.#flush(), DUE.settledMs / 2);
    }
    this.#times.last = now;
    const stored = this.#file.write(`${params}\n`).subarray(0, -1);
    this.#bytes += stored.length;
    this.#parcels.set(permit, { permit, params: stored });
  }

  /** Whether it was still here. */
  withdraw(permit: number): boolean {
    return this.#parcels.delete(permit);
  }

  close(): void {
    this.#parcels.clear();
    this.#flush();
  }

  #isDue(): boolean {
    const now = performance.now();
    const quietMs = now - this.#times.last;
    if (quietMs >= DUE.quietMs || now - this.#times.first >= DUE.openMs) return true;
    return quietMs >= DUE.settledMs && !this.#isAnyoneAtWork();
  }

  #flush(): void {
    const [file, parcels] = [this.#file, [...this.#parcels.values()]];
    clearInterval(this.#timer);
    this.#parcels.clear();
    [this.#file, this.#bytes] = [undefined, 0];
    if (!file) return;
    const done = (): void => {
      file.close();
      rmSync(file.path, { force: true });
    };
    if (parcels.length > 0) void this.#send(parcels).then(done);
    else done();
  }
}

import { codeOf } from "../../base/errors.js";
import type { OutputFormat } from "../command.js";
import { EXIT } from "../exit-codes.js";
import { type Line, render, safeJson } from "./text.js";

/** One of the process's two streams. All that the command prints goes through here, and so is made safe. */
class Output {
  readonly isTerminal: boolean;
  readonly colour: boolean;
  readonly #stream: NodeJS.WriteStream;
  readonly #closing = new AbortController();

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.isTerminal = stream.isTTY && process.env.TERM !== "dumb";
    this.colour = this.isTerminal && !process.env.NO_COLOR;
    stream.on("error", (error) => this.#closing.abort(error));
  }

  /** Aborted, with the error, once the stream takes no more. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  line(line: Line = ""): void {
    this.#write(`${render(line, this.colour)}\n`);
  }

  /** Leaves the cursor after it. */
  prompt(line: Line): void {
    this.#write(render(line, this.colour));
  }

  /** As it is. The caller makes sure that this is no terminal, or that all the text in `data` was made safe. */
  exact(data: string | Uint8Array): void {
    this.#write(data);
  }

  json(value: unknown): void {
    this.#write(`${safeJson(value)}\n`);
  }

  /** Resolves once the reader has caught up, or gone. Await it between writes, and little piles up in memory. */
  async drained(): Promise<void> {
    if (!this.#stream.writableNeedDrain || this.closed.aborted) return;
    await new Promise<void>((resolve) => {
      const done = (): void => {
        this.#stream.off("drain", done).off("error", done);
        resolve();
      };
      this.#stream.on("drain", done).on("error", done);
    });
  }

  async lines(lines: Iterable<Line>): Promise<void> {
    for (const line of lines) {
      if (this.closed.aborted) return;
      this.line(line);
      await this.drained();
    }
  }

  async jsonLines(values: Iterable<unknown>): Promise<void> {
    for (const value of values) {
      if (this.closed.aborted) return;
      this.json(value);
      await this.drained();
    }
  }

  #write(text: string | Uint8Array): void {
    if (!this.closed.aborted) this.#stream.write(text);
  }
}

export const stdout = new Output(process.stdout);
export const stderr = new Output(process.stderr);

export function canConverse(): boolean {
  return process.stdin.isTTY && process.stdout.isTTY;
}

/** Prints data in the format that was asked for. `rows` are what `stream-json` gives, where not the whole. */
export async function printData(
  format: OutputFormat,
  data: unknown,
  asText: () => Iterable<Line>,
  rows: Iterable<unknown> = [data],
): Promise<void> {
  if (format === "json") stdout.json(data);
  else await (format === "text" ? stdout.lines(asText()) : stdout.jsonLines(rows));
}

export function warningLine(message: string): Line {
  return [{ text: "warning: ", tone: "warn" }, message];
}

export function printWarning(message: string): void {
  stderr.line(warningLine(message));
}

// A reader that left, or a terminal that was closed, is no fault. Data lost in any other way, as to a full disk, is.
process.stdout.once("error", (error: Error) => {
  if (["EPIPE", "ECONNRESET", "EIO"].includes(codeOf(error) ?? "")) return;
  stderr.line(`error: Could not write to standard output: ${error.message}`);
  process.once("exit", () => {
    process.exitCode = EXIT.failed;
  });
});

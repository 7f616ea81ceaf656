import { hash } from "node:crypto";
import type { ToolResultBlock, ToolUseBlock } from "./content.js";

const WARN_OF_FAILURES_AT = 3;
export const MAX_FAILURES = 5;
/** In rounds, a round being the calls of one reply. */
const MAX_CYCLE_LENGTH = 6;
const WARN_AT = { cycles: 3, rounds: 5 };
const END_AT = { cycles: 5, rounds: 10 };
/** Each call that saves its output names a file of its own. */
const SAVED_OUTPUT = /-\d+-\d+\.txt\b/g;

/** What a call asks for. Models reword a command's description freely. */
function requestOf({ name, input }: ToolUseBlock): string {
  return JSON.stringify([name, name === "Bash" ? { ...(input as object), description: undefined } : input]);
}

/** Notices an agent that goes in circles: calls that keep failing, or a cycle of calls whose results never change. */
export class Repeats {
  #round: { request: string; digest: string; failed: boolean }[] = [];
  #failing = { requests: "", rounds: 0 };
  /** Newest first. */
  #digests: string[] = [];
  /** By a cycle's length less one: the rounds in a row that were the same as the round so many before. */
  #echoes: number[] = [];

  addResult(index: number, use: ToolUseBlock, { content, is_error }: ToolResultBlock): void {
    const request = requestOf(use);
    const result = typeof content === "string" ? content.replace(SAVED_OUTPUT, "") : JSON.stringify(content);
    const digest = hash("sha1", request + result, "base64");
    this.#round[index] = { request, digest, failed: is_error === true };
  }

  endRound(): void {
    const round = this.#round;
    this.#round = [];
    const requests = round.every(({ failed }) => failed) ? round.map(({ request }) => request).join() : "";
    const before = requests === this.#failing.requests ? this.#failing.rounds : 0;
    this.#failing = { requests, rounds: requests === "" ? 0 : before + 1 };
    const digest = round.map((call) => call.digest).join();
    this.#echoes = this.#digests.map((earlier, at) => (earlier === digest ? (this.#echoes[at] ?? 0) + 1 : 0));
    this.#digests = [digest, ...this.#digests.slice(0, MAX_CYCLE_LENGTH - 1)];
  }

  /** `warn` holds for one round only. */
  get verdict(): { of: "failures" | "cycle"; action: "warn" | "end" } | undefined {
    if (this.#failing.rounds >= MAX_FAILURES) return { of: "failures", action: "end" };
    if (this.#failing.rounds === WARN_OF_FAILURES_AT) return { of: "failures", action: "warn" };
    for (const [at, echoes] of this.#echoes.entries()) {
      const length = at + 1;
      const beyond = ({ cycles, rounds }: typeof WARN_AT): number =>
        echoes + length - Math.max(cycles * length, rounds);
      if (beyond(END_AT) >= 0) return { of: "cycle", action: "end" };
      if (beyond(WARN_AT) >= 0) return beyond(WARN_AT) === 0 ? { of: "cycle", action: "warn" } : undefined;
    }
    return undefined;
  }
}

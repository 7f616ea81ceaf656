import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "brood/testing";
import { childPrompt, filePath, PARENT_PROMPT, parentAnswer, partIn, range, remark, report } from "./content.js";

/** Plays the parent and the children of a workload, and notes every sign that a contender skipped work. */
export class ScriptedModel {
  /** @type {string[]} */
  problems = [];
  answered = 0;
  #seen = new Set();
  #workload;
  #project;

  /** @param {import("./workloads.js").Workload} workload */
  constructor(workload, project) {
    this.#workload = workload;
    this.#project = project;
  }

  /** @type {import("brood/testing").Script} */
  script = (request) => {
    const isParent = request.prompt === PARENT_PROMPT;
    const part = request.item === undefined ? partIn(request.prompt) : Number(request.item);
    if (!isParent && Number.isNaN(part)) throw new Error(`No agent has this prompt: ${request.prompt.slice(0, 200)}`);

    const step = `Turn ${request.turn} of ${isParent ? "the parent" : `child ${part}`}`;
    const complain = (problem) => this.problems.push(`${step} ${problem}.`);
    if (this.#seen.has(step)) complain("was asked for twice");
    if (!request.body.stream) complain("was not streamed");
    this.#seen.add(step);
    this.answered++;
    return isParent ? this.#parent(request, complain) : this.#child(request, part, complain);
  };

  #parent({ turn, results }, complain) {
    const parts = range(this.#workload.children);
    if (turn === 0 && parts.length > 0) {
      return { calls: parts.map((part) => call("Task", { description: `Part ${part}`, prompt: childPrompt(part) })) };
    }
    const resultOf = new Map(results.map(({ input, text }) => [partIn(input.prompt), text]));
    const missing = parts.filter((part) => !resultOf.get(part)?.includes(report(part)));
    if (missing.length > 0) {
      complain(`lacks ${missing.length} whole reports, and for one has: ${resultOf.get(missing[0])?.slice(0, 300)}`);
    }
    return parentAnswer(parts.length - missing.length);
  }

  #child(request, part, complain) {
    const { turn, results } = request;
    if (turn > 0 && !this.#holdsFiles(results[0]?.text ?? "", part, [turn - 1])) {
      complain(`lacks the whole of ${filePath(part, turn - 1)}, and has: ${results[0]?.text.slice(0, 200)}`);
    }
    if (turn < this.#workload.reads) {
      return { text: remark(part, turn), calls: [call("Read", { file_path: filePath(part, turn) })] };
    }
    // Dropping old results would make every later request cheaper.
    if (!this.#holdsFiles(request.text, part, range(turn))) complain("no longer holds every file that was read");
    return report(part);
  }

  /** Line by line and in order, since a Read tool may number the lines. */
  #holdsFiles(text, part, reads) {
    const lines = reads.flatMap((read) => readFileSync(join(this.#project, filePath(part, read)), "utf8").split("\n"));
    let position = 0;
    return lines.every((line) => {
      const found = text.indexOf(line, position);
      position = found + line.length;
      return found !== -1;
    });
  }
}

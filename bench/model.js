import { readFileSync } from "node:fs";
import { join } from "node:path";
import { filePath, PARENT_PROMPT, parentAnswer, partIn, range, remark, report, sharedBrief } from "./content.js";
import { wavesOf } from "./workloads.js";

/** Plays the parent and the children of a workload, and notes every sign that a contender skipped work. */
export class ScriptedModel {
  /** @type {string[]} */
  problems = [];
  answered = 0;
  #seen = new Set();
  #wholeReports = 0;
  #workload;
  #dialect;
  #files;
  #waves;
  #brief;

  /**
   * @param {import("./workloads.js").Workload} workload
   * @param {import("./dialects.js").Dialect} dialect
   */
  constructor(workload, dialect, project) {
    this.#workload = workload;
    this.#dialect = dialect;
    // Read before the contender starts, so that it does not share the machine with this.
    this.#files = range(workload.children).map((part) =>
      range(workload.reads).map((read) => readFileSync(join(project, filePath(part, read)), "utf8")),
    );
    this.#waves = wavesOf(workload, dialect);
    this.#brief = sharedBrief(workload);
  }

  /** @type {import("brood/testing").Script} */
  script = (request) => {
    const prompt = wholePrompt(request);
    const isParent = prompt.includes(PARENT_PROMPT);
    const part = request.item === undefined ? partIn(prompt) : Number(request.item);
    if (!isParent && Number.isNaN(part)) throw new Error(`No agent has this prompt: ${prompt.slice(0, 200)}`);

    const step = `Turn ${request.turn} of ${isParent ? "the parent" : `child ${part}`}`;
    const complain = (problem) => this.problems.push(`${step} ${problem}.`);
    if (this.#seen.has(step)) complain("was asked for twice");
    if (!request.body.stream) complain("was not streamed");
    if (!isParent && !prompt.includes(this.#brief)) complain("lacks the whole brief");
    this.#seen.add(step);
    this.answered++;
    return isParent ? this.#parent(request, complain) : this.#child(request, part, complain);
  };

  #parent({ turn, results }, complain) {
    const textOfCall = new Map(results.map(({ id, text }) => [id, text]));
    const resultOf = (index) => textOfCall.get(callId(turn - 1, this.#dialect.hasItems ? 0 : index));
    for (const [index, part] of (this.#waves[turn - 1] ?? []).entries()) {
      if (resultOf(index)?.includes(report(part))) this.#wholeReports++;
      else complain(`lacks the whole report of child ${part}, and has: ${resultOf(index)?.slice(0, 300)}`);
    }
    if (turn >= this.#waves.length) return parentAnswer(this.#wholeReports);
    const calls = this.#dialect.delegate(this.#waves[turn], this.#brief);
    return { calls: calls.map((call, index) => ({ ...call, id: callId(turn, index) })) };
  }

  #child(request, part, complain) {
    const { turn, results } = request;
    if (turn > 0 && !this.#holdsFiles(results[0]?.text ?? "", part, [turn - 1])) {
      complain(`lacks the whole of ${filePath(part, turn - 1)}, and has: ${results[0]?.text.slice(0, 200)}`);
    }
    if (turn < this.#workload.reads) {
      return { text: remark(part, turn), calls: [this.#dialect.read(filePath(part, turn))] };
    }
    // Dropping old results would make every later request cheaper.
    if (!this.#holdsFiles(request.text, part, range(turn))) complain("no longer holds every file that was read");
    return report(part);
  }

  /** Line by line and in order, since a Read tool may number the lines. */
  #holdsFiles(text, part, reads) {
    let position = 0;
    const comesNext = (line) => {
      const found = text.indexOf(line, position);
      position = found + line.length;
      return found !== -1;
    };
    return reads.every((read) => this.#files[part][read].split("\n").every(comesNext));
  }
}

const callId = (turn, index) => `toolu_task_${turn}_${index}`;

/** A contender may split a prompt into blocks, to cache the start of it. */
function wholePrompt({ body }) {
  const { content } = body.messages[0];
  return typeof content === "string" ? content : content.map((block) => block.text ?? "").join("");
}

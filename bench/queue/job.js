// A map whose children each have a file, and a model that does it and notes when it was asked.
import { call } from "brood/testing";
import { commitAll, read, write } from "../../test/support/repository.js";
import { fileText, range } from "../content.js";

const FILE_BYTES = 2000;
const FILES_A_FOLDER = 100;
const END = "[end]\n";

/**
 * @typedef {object} Job
 * @property {number} children
 * @property {("Read" | "Edit" | "Bash")[]} calls Each child makes one a turn, and then answers.
 * @property {number} latencyMs The model's, for each turn.
 * @property {boolean} [mayWrite] Its children get copies even if they make no edit.
 * @property {boolean} [allAtOnce] No child is answered until all have asked.
 */

export const pathOf = (number) => `src/${Math.floor(number / FILES_A_FOLDER)}/${number}.txt`;

export function writeRepository(folder, files) {
  write(
    folder,
    Object.fromEntries(
      range(files)
        .map(pathOf)
        .map((path) => [path, fileText(path, FILE_BYTES) + END]),
    ),
  );
  commitAll(folder);
}

let jobCount = 0;

export class Player {
  /** From each reply until its child's next request. */
  gapsMs = [];
  firstAskedAt;
  #job;
  #name = `job ${++jobCount}`;
  #problems = [];
  #requests = new Map();
  #everyoneHasAsked;
  #onEveryone;

  /** @param {Job} job */
  constructor(job) {
    this.#job = job;
    this.#everyoneHasAsked = new Promise((resolve) => (this.#onEveryone = resolve));
  }

  script = async (request) => {
    const { item, turn, results, startedAt } = request;
    const { calls, children, latencyMs, allAtOnce } = this.#job;
    const earlier = this.#requests.get(item);
    this.firstAskedAt ??= startedAt;
    if (earlier) this.gapsMs.push(startedAt - earlier.endedAt);
    if (turn !== (earlier?.turn ?? -1) + 1) this.#problems.push(`${item} asked for turn ${turn} out of order.`);
    for (const { isError, text } of results) if (isError) this.#problems.push(`${item}: ${text}`);
    this.#requests.set(item, request);
    if (this.#requests.size === children) this.#onEveryone();
    if (allAtOnce) await this.#everyoneHasAsked;
    const name = calls[turn];
    if (!name) return { text: `${item} is done.`, firstByteMs: latencyMs };
    return { calls: [call(name, this.#inputOf(name, item, turn))], firstByteMs: latencyMs };
  };

  /** What shows that some of the work was not done. */
  problemsIn(project, { agents }) {
    const { children, calls } = this.#job;
    const ending = calls.map((name, turn) => (name === "Edit" ? this.#lineOf(turn) : "")).join("") + END;
    const undone = range(children)
      .map(pathOf)
      .filter(
        (item, index) => agents[index + 1]?.summary !== `${item} is done.` || !read(project, item).endsWith(ending),
      );
    return [...this.#problems, ...undone.map((item) => `${item} was not done.`)];
  }

  #lineOf(turn) {
    return `${this.#name}, turn ${turn}\n`;
  }

  #inputOf(name, file_path, turn) {
    // Each call is worded its own way, or it would pass for a repetition.
    if (name === "Bash") return { command: `wc -l ${"./".repeat(turn)}${file_path}` };
    if (name === "Edit") return { file_path, old_string: END, new_string: this.#lineOf(turn) + END };
    return { file_path, limit: 1000 + turn };
  }
}

// Many children edit a copy of a real npm package at once. The benchmark times this, and a test runs it too.
import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { undo } from "brood";
import { call } from "brood/testing";
import { commitAll, everyByte, git, read, write } from "../../test/support/repository.js";
import { BREAKER, expectedFiles, planEdits, runnableTests, SETTLED } from "./edits.js";

/** It comes with pino, and ships tests that Node runs by itself. */
const PACKAGE = dirname(createRequire(import.meta.url).resolve("@pinojs/redact"));
const CONFLICT = /^<{7} [^]*^>{7} .*\n/m;

export class Refactor {
  #project;
  #home;
  #concurrency;
  #edits;
  #tests;
  #expected;
  #before;
  #started = 0;
  #releaseFirstWave;
  #firstWave = new Promise((resolve) => (this.#releaseFirstWave = resolve));

  /** Fills `project`, an empty folder. `home` is brood's. */
  constructor({ project, home, children, concurrency }) {
    cpSync(PACKAGE, project, { recursive: true });
    commitAll(project);
    this.#project = project;
    this.#home = home;
    this.#concurrency = concurrency;
    this.#edits = planEdits(project, children);
    this.#tests = ["--test", ...runnableTests(project)];
    this.#expected = expectedFiles(project, this.#edits);
    this.#before = everyByte(project);
    write(home, { items: [...this.#edits.keys()].join("\n"), checks: "" });
  }

  /** For the command. */
  get args() {
    const check = `printf . >> '${join(this.#home, "checks")}' && node ${this.#tests.join(" ")}`;
    const flags = `--permission-mode acceptEdits --concurrency ${this.#concurrency} --max-budget-usd 1000 --json`;
    return [
      "map",
      "Make the edit of {item}",
      "--items",
      join(this.#home, "items"),
      "--verify",
      check,
      ...flags.split(" "),
    ];
  }

  get checkRuns() {
    return read(this.#home, "checks").length;
  }

  /** @type {import("brood/testing").Script} */
  script = async ({ item, turn, results, lastText }) => {
    const { file, from, to } = this.#edits.get(item);
    const edit = (old_string, new_string) => ({ calls: [call("Edit", { file_path: file, old_string, new_string })] });
    const [result] = results;
    if (result?.isError) throw new Error(`${result.name} failed for ${item}: ${result.text}`);
    if (turn === 0) await this.#waitForFirstWave();
    if (turn === 0 || lastText.includes("it conflicts")) return { calls: [call("Read", { file_path: file })] };
    if (turn === 1) return edit(from, to);
    if (result?.name === "Read") return edit(CONFLICT.exec(result.text.replace(/^ *\d+\t/gm, ""))[0], SETTLED);
    return "The edit is made.";
  };

  /** So that they all start from the same files, and the rivals do conflict. */
  #waitForFirstWave() {
    if (++this.#started === this.#concurrency) this.#releaseFirstWave();
    return this.#firstWave;
  }

  /**
   * Judges the run, undoes it, and judges that.
   * @param {import("brood").RunResult} result
   * @returns {Promise<string[]>} What is wrong.
   */
  async audit({ session_id, agents }) {
    const project = this.#project;
    const refused = agents.slice(1).filter(({ status }) => status !== "completed");
    const branch = refused[0]?.isolation?.unmerged?.branch;
    const { file, to } = this.#edits.get(BREAKER);
    const changed = git(project, "status", "--porcelain").split("\n");
    const claims = {
      "Only the breaker falls short": refused.length === 1 && refused[0].item === BREAKER,
      "Its work is kept on a branch": branch && git(project, "show", `${branch}:${file}`).includes(to),
      "The files hold all the good work, and nothing else":
        changed.length === Object.keys(this.#expected).length &&
        Object.entries(this.#expected).every(([name, text]) => read(project, name) === text),
      "The tests pass": spawnSync(process.execPath, this.#tests, { cwd: project, env: {} }).status === 0,
    };
    await undo(session_id, undefined, { home: this.#home });
    claims["Undo restores every byte"] = isDeepStrictEqual(everyByte(project), this.#before);
    return Object.keys(claims).flatMap((claim) => (claims[claim] ? [] : `Not so: ${claim}.`));
  }
}

// Children that work as coding agents do: they search, read, edit, look at their diff, and run a test.
import assert from "node:assert/strict";
import { rgPath } from "@vscode/ripgrep";
import { commitAll, git, read, write } from "../../test/support/repository.js";
import { fileText, range } from "../content.js";
import { errand } from "./errands.js";

const CHILDREN = 16;
const ROUNDS = 2;
/** Files repeat, so that git has few objects to write while the repository is made. */
const TEXTS = range(200).map((n) => fileText(`text ${n}`, 4000));

const pathOf = (n) => `src/d${Math.floor(n / 25)}/f${n}.js`;
const flagOf = (n, round, value) => `const ready_${n}_${round} = ${value};`;
/** Next to no work, so that what is measured is the running of it. */
const TEST = 'grep -q "$2 = true" "$1" && echo passed\n';

function stepsOf(n, round) {
  const [file_path, name] = [pathOf(n), `ready_${n}_${round}`];
  return [
    ["Grep", { pattern: `${name} =` }, file_path],
    ["Read", { file_path }, flagOf(n, round, false)],
    ["Edit", { file_path, old_string: flagOf(n, round, false), new_string: flagOf(n, round, true) }, ""],
    ["Bash", { command: `git diff ${file_path}` }, `+${flagOf(n, round, true)}`],
    ["Bash", { command: `sh test.sh ${file_path} ${name}` }, "passed"],
  ];
}

/** The same steps, each in a program of its own. They come after the trial, and so edit what it has left. */
function plainSteps(n, round) {
  const [path, name] = [pathOf(n), `ready_${n}_${round}`];
  return `'${rgPath}' -l '${name} =' .; cat ${path}; sed -i 's/${name} = true/${name} = true /' ${path}
    bash -c 'git diff ${path}'; bash -c 'sh test.sh ${path} ${name}'`;
}

function coding(what, options, floorOf) {
  return {
    usual: 1000,
    goal: 2,
    what: `${CHILDREN} children that each Grep, Read, Edit, git diff and test twice, among N files${what}`,
    prepare(stage, fileCount) {
      const flags = (n) => range(ROUNDS).map((round) => `${flagOf(n, round, false)}\n`);
      const textOf = (n) => (n < CHILDREN ? flags(n).join("") : "") + TEXTS[n % TEXTS.length];
      const files = range(Math.max(fileCount, CHILDREN)).map((n) => [pathOf(n), textOf(n)]);
      write(stage.project, { ...Object.fromEntries(files), "test.sh": TEST });
      // The packing that a large commit starts would go on beside the trial.
      git(stage.project, "init", "-q", "-b", "main", "--template=");
      git(stage.project, "config", "gc.auto", "0");
      commitAll(stage.project);
      const job = { children: CHILDREN, permissionMode: "acceptEdits", allow: ["Bash"], ...options };
      const trial = errand(stage, job, (item) => range(ROUNDS).flatMap((round) => stepsOf(item, round)));
      const work = (n) => range(ROUNDS).map((round) => plainSteps(n, round));
      write(stage.home, { floor: floorOf(range(CHILDREN).map((n) => work(n).join("\n"))) });
      return {
        job: trial.job,
        check(result) {
          trial.check(result);
          for (const n of range(CHILDREN)) assert.ok(!read(stage.project, pathOf(n)).includes(" = false;"));
        },
        floor: "export GIT_OPTIONAL_LOCKS=0; bash -e ~/floor >/dev/null",
      };
    },
  };
}

export const CODING_SCENARIOS = {
  coding: coding("", {}, (works) => works.join("\n")),
  codingCopies: coding(", each in a copy", { isolation: "worktree" }, (works) =>
    [
      "git config user.name Ada; git config user.email ada@example.com; git commit -qam Edits",
      ...works.map(
        (work, n) => `git worktree add -q -b c${n} ~/c${n}; (cd ~/c${n}; ${work}; git commit -qam Edit)
          git merge -q --no-ff -m Merge c${n}; git worktree remove ~/c${n}`,
      ),
    ].join("\n"),
  ),
};

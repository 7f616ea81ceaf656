// The scenarios that work on one large repository. N is its number of files.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { commitAll, git, read, write } from "../../test/support/repository.js";
import { fileText, range } from "../content.js";
import { errand } from "./errands.js";

const CROWD = 20;
const FILES_A_FOLDER = 25;
/** Files repeat, so that git has few objects to write while the repository is made. */
const TEXTS = range(200).map((n) => fileText(`text ${n}`, 1000));
const RARE_PATH = "packages/p0/src/d0/rare.js";

const pathOf = (n) => `packages/p${Math.floor(n / 1000)}/src/d${Math.floor(n / FILES_A_FOLDER)}/f${n}.js`;

/** Made once, and put back as it was for each trial. */
function enterRepository(stage, files, scratch) {
  stage.project = join(scratch, "repository");
  if (existsSync(stage.project)) return rmSync(join(stage.project, "new"), { recursive: true, force: true });
  write(stage.project, Object.fromEntries(range(files).map((n) => [pathOf(n), TEXTS[n % TEXTS.length]])));
  write(stage.project, { [RARE_PATH]: "const needle = 1;\n", ".gitignore": "dist/\n" });
  // The packing that a large commit starts would go on beside the first trials.
  git(stage.project, "init", "-q", "-b", "main", "--template=");
  git(stage.project, "config", "gc.auto", "0");
  commitAll(stage.project);
}

function inRepository(what, prepare, goal) {
  return {
    goal,
    usual: 10_000,
    what: `${what}, among N files`,
    prepare(stage, files, { scratch }) {
      enterRepository(stage, files, scratch);
      return prepare(stage);
    },
  };
}

const SHELL_LINES = [
  ["grep -rl needle .", RARE_PATH],
  ["find . -name rare.js", RARE_PATH],
  ["ls packages/*/src/*/rare.js", RARE_PATH],
  ["git status", "nothing to commit"],
];

export const REPOSITORY_SCENARIOS = {
  glob: inRepository("Glob for one file, and for all", (stage) => ({
    ...errand(stage, {}, () => [
      ["Glob", { pattern: "**/rare.js" }, RARE_PATH],
      ["Glob", { pattern: "**/*.js" }, "packages/p0/"],
    ]),
    floor: `'${rgPath}' --files -g '**/rare.js'; '${rgPath}' --files -g '**/*.js' | sort | tail -1`,
  })),
  grep: inRepository("Grep for a rare word, a common one, and its counts", (stage) => ({
    ...errand(stage, {}, () => [
      ["Grep", { pattern: "needle" }, RARE_PATH],
      ["Grep", { pattern: "const", output_mode: "content" }, "const"],
      ["Grep", { pattern: "const", output_mode: "count" }, "packages/p"],
    ]),
    floor: `for flags in '-l needle' '-n const' '-c const'; do '${rgPath}' $flags . >/dev/null; done`,
  })),
  files: inRepository("16 children that each Read, Write, Edit and TodoWrite", (stage) =>
    errand(stage, { children: 16, permissionMode: "acceptEdits" }, (item) => [
      ["Read", { file_path: RARE_PATH }, "needle"],
      ["Write", { file_path: `new/${item}.js`, content: "draft\n" }, ""],
      ["Edit", { file_path: `new/${item}.js`, old_string: "draft", new_string: "final" }, ""],
      ["Read", { file_path: `new/${item}.js` }, "final"],
      ["TodoWrite", { todos: [{ content: "Edit", status: "completed" }] }, ""],
    ]),
  ),
  shell: inRepository("grep -r, find, a wildcard and git status in Bash", (stage) => ({
    ...errand(stage, { allow: ["Bash"] }, () => SHELL_LINES.map(([command, text]) => ["Bash", { command }, text])),
    floor: SHELL_LINES.map(([command]) => command).join("; "),
  })),
  crowd: inRepository(
    "20 isolated children, 16 at once, that each add a file",
    (stage) => {
      const trial = errand(stage, { children: CROWD, isolation: "worktree", permissionMode: "acceptEdits" }, (item) => [
        ["Write", { file_path: `new/${item}`, content: "landed" }, ""],
      ]);
      return {
        job: trial.job,
        check(result) {
          trial.check(result);
          for (const n of range(CROWD)) assert.equal(read(stage.project, `new/${n}`), "landed");
        },
        floor: `for n in $(seq ${CROWD}); do git worktree add -q --detach ~/copy$n; done`,
      };
    },
    0.5,
  ),
  copies: inRepository("an isolated child that adds a file", (stage) => {
    const trial = errand(stage, { children: 1, isolation: "worktree", permissionMode: "acceptEdits" }, () => [
      ["Write", { file_path: "new/file", content: "landed" }, ""],
    ]);
    return {
      job: trial.job,
      check(result) {
        trial.check(result);
        assert.equal(read(stage.project, "new/file"), "landed");
      },
      floor:
        "git worktree add -q --detach ~/copy; touch ~/copy/file; git -C ~/copy add -A; git worktree remove -f ~/copy",
    };
  }),
};

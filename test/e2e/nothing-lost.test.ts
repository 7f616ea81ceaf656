import { existsSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { undo } from "brood";
import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, test } from "vitest";
import { judge } from "../../src/policy/judge.js";
import { checkSandbox } from "../../src/policy/sandbox.js";
import { fullOnly, rounds } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, everyByte, git, read, write } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { scene, until } from "../support/scene.js";
import { seeded } from "../support/seeded.js";
import { outcomeOf, type PolicyOptions, policyIn } from "../support/tool-context.js";

const noSandbox = await checkSandbox().then(() => undefined, String);
const ROUNDS = Number(process.env.UNDO_ROUNDS ?? rounds({ quick: 1, full: 2 }));

/** Work that is committed, staged, changed, untracked and ignored, with a secret and a repository inside. */
function furnish(cwd: string) {
  write(cwd, {
    ".gitignore": "data/\nnode_modules/\n",
    "a.txt": "a\n",
    "src/b.txt": "b\n",
    "src/deep/c.txt": "c\n",
    "cfg/app.txt": "app\n",
  });
  commitAll(cwd);
  write(cwd, { "a.txt": "a2\n", "src/staged.txt": "staged\n" });
  git(cwd, "add", "-A");
  write(cwd, {
    "a.txt": "a3\n",
    "src/b.txt": "b2\n",
    "notes.txt": "notes\n",
    "new/d e.txt": "d\n",
    "cfg/.env": "KEY=dummy\n",
    "data/rows.txt": "rows\n",
    "vendor/lib/e.txt": "e\n",
  });
  git(join(cwd, "vendor/lib"), "init", "-q");
  symlinkSync("../a.txt", join(cwd, "src/link"));
}

const PATHS = [
  "a.txt",
  "src",
  "src/b.txt",
  "src/deep",
  "src/*.txt",
  "src/link",
  "notes.txt",
  "new",
  "cfg",
  "data",
  "data/rows.txt",
  "vendor",
  "fresh",
  "fresh.txt",
  ".",
];
const PLAIN =
  `rm -rf P; rm P P; mv P P; cp -r P P; echo x > P; echo y >> P; cat a.txt | tee P; sed -i s/./X/ P; perl -pi.bak -e s/./Y/ P; chmod +x P; mkdir -p P/x && touch P/x/y
  find P -name '*.txt' -delete; find P -type f -exec rm {} +; grep -rl . P | xargs sed -i 1d; cd src && rm -r deep; mv P moved && rm -r moved; cp P P && echo z > P
  git mv P P; git rm -rf P; git add P; git checkout -- P; git checkout HEAD -- P; git restore -SW P; git reset; git reset --hard; git add src && git reset --hard
  git add notes.txt && git rm -f notes.txt; git rm -r --cached src && git clean -fd src; git clean -fd; git clean -fd P; git clean -fdx; git stash; git stash -u; git -C src checkout -- .`.split(
    /;\s+|\n\s*/,
  );
const PROGRAMS = [
  `node -e 'fs.writeFileSync("a.txt", "n")'`,
  `node -e 'fs.rmSync("src", {recursive: true})'`,
  `node -e 'fs.rmSync("P", {recursive: true})'`,
  `node -e 'fs.writeFileSync("P", "n")'`,
  "sort -ro notes.txt a.txt",
  "truncate -s 0 P",
  "rm -rf --one-file-system P",
  "tar cf new/all.tar src --remove-files",
];

function generated(seed: number, forms: string[]): ScriptedReply[] {
  const next = seeded(seed);
  const pick = <Item>(items: Item[]) => items[next(items.length)];
  const tools = [
    () => call("Write", { file_path: pick(PATHS), content: "written\n" }),
    () => call("Edit", { file_path: pick(PATHS), old_string: "\n", new_string: "!\n", replace_all: true }),
  ];
  return Array.from({ length: 20 }, () =>
    next(6) === 0 ? { calls: [pick(tools)()] } : shell(pick(forms).replace(/\bP\b/g, () => pick(PATHS))),
  );
}

describe.each(Array.from({ length: ROUNDS }, (_, round) => round + 1))("after generated calls, seed %i", (seed) => {
  async function undoes(script: ScriptedReply[], options: object) {
    const { cwd, home, run } = await scene(({ turn }) => script[turn] ?? "Done.");
    furnish(cwd);
    const before = everyByte(cwd);
    const { session_id } = await run(options).result;
    expect(everyByte(cwd)).not.toEqual(before);
    await undo(session_id, undefined, { home });
    expect(everyByte(cwd), JSON.stringify(script.map((turn) => turn.calls[0].input))).toEqual(before);
  }

  test("undo gives back every file that acceptEdits let change", () =>
    undoes(generated(seed, PLAIN), { permissionMode: "acceptEdits" }));

  test.skipIf(noSandbox)("undo gives back every file that the sandbox let change", () =>
    undoes(generated(seed + 100, [...PLAIN, ...PROGRAMS, ...PROGRAMS]), { sandbox: true }),
  );
});

describe.skipIf(noSandbox)("a sandboxed program", () => {
  const removing = (...paths: string[]) =>
    paths.map((path) => shell(`node -e 'fs.rmSync("${path}", {recursive: true})' 2>&1 | grep -m1 Error:`));

  async function play(script: ScriptedReply[], prepare: (cwd: string) => void, options: object = {}) {
    const { cwd, home, run, server } = await scene(({ turn }) => script[turn] ?? "Done.");
    prepare(cwd);
    const { session_id } = await run({ sandbox: true, ...options }).result;
    const texts = server.requests.flatMap(({ results }) => results.map(({ text }) => text));
    return { cwd, texts, undo: () => undo(session_id, undefined, { home }) };
  }

  test.each([
    ["ignored files and those of an inner repository", furnish],
    ["files outside a repository", (cwd: string) => write(cwd, { "data/rows.txt": "r", "vendor/lib/e.txt": "e" })],
  ])("can delete %s, and undo gives them back", async (_, fill) => {
    let before: unknown;
    const played = await play(removing("data", "vendor/lib/e.txt"), (cwd) => {
      fill(cwd);
      before = everyByte(cwd);
    });
    expect(["data", "vendor/lib/e.txt"].filter((path) => existsSync(join(played.cwd, path)))).toEqual([]);
    await played.undo();
    expect(everyByte(played.cwd)).toEqual(before);
  });

  test("cannot change .git, or what is too large to save unless a rule names it or a build makes it", async () => {
    const large = ["data/rows.txt", "film.bin", "named/a", "dist/a"];
    const prepare = (cwd: string) => {
      furnish(cwd);
      write(cwd, { ".git/info/exclude": "named\ndist\n", ...Object.fromEntries(large.map((path) => [path, ""])) });
      for (const path of large) truncateSync(join(cwd, path), 200 * 2 ** 20);
    };
    const paths = [...large, ".git/index"];
    const { cwd, texts } = await play(removing(...paths), prepare, { allow: ["Edit(named/**)"] });
    expect(paths.filter((path) => existsSync(join(cwd, path)))).toEqual(["data/rows.txt", "film.bin", ".git/index"]);
    expect(texts[0]).toContain("cannot change data, film.bin, which undo could not restore");
  });

  test("has the ignored files that it deleted restored after a kill", async () => {
    fullOnly();
    const line = `node -e 'fs.rmSync("data", {recursive: true}); setInterval(() => {}, 1000)'`;
    const { cwd, start, command } = await scene(() => shell(line));
    furnish(cwd);
    const { child, done } = start(["run", "go", "--sandbox"]);
    await until(() => !existsSync(join(cwd, "data")));
    child.kill("SIGKILL");
    await done;
    await command(["undo", "last"]);
    expect(read(cwd, "data/rows.txt")).toBe("rows\n");
  });
});

test("a mirror of the repository gets no untracked file from a run, and git's tidying keeps its work", async () => {
  fullOnly();
  const { cwd, home, mapParts } = await repositoryScene({ one: [shell("echo b > a.txt")] }, { "a.txt": "a\n" });
  write(cwd, { "notes.txt": "private\n" });
  const { session_id } = await mapParts().result;
  const mirror = tempFolder();
  git(mirror, "init", "-q", "--bare");
  git(cwd, "push", "-q", "--mirror", mirror);
  expect(git(mirror, "rev-list", "--objects", "--all")).toMatch(/^(?![^]*notes)[^]*a\.txt/);

  git(cwd, "reflog", "expire", "--all", "--expire=2090-01-01", "--expire-unreachable=2090-01-01");
  git(cwd, "gc", "-q", "--prune=now");
  expect(read(cwd, "a.txt")).toBe("b\n");
  await undo(session_id, undefined, { home });
  expect(read(cwd, "a.txt")).toBe("a\n");
});

describe("a command that would destroy more than it names, or than undo restores", () => {
  async function outcomes(lines: string[], options: PolicyOptions, prepare = (_cwd: string) => {}) {
    const cwd = tempFolder();
    furnish(cwd);
    prepare(cwd);
    const verdicts = lines.map(async (command) => [
      command,
      outcomeOf(await judge("Bash", { kind: "shell", command }, policyIn(cwd, options))),
    ]);
    return Object.fromEntries(await Promise.all(verdicts));
  }
  const all = (lines: string[], outcome: string) => Object.fromEntries(lines.map((line) => [line, outcome]));

  test("asks under acceptEdits", async () => {
    const lines = [
      "rm -rf cfg",
      "mv cfg other",
      "rm -rf vendor",
      "find . -name cfg -exec rm -r {} +",
      "git clean -fdx",
      "git clean -fdx data",
      "git clean -fd cfg",
      "git add -A",
    ];
    expect(await outcomes(lines, { mode: "acceptEdits" })).toEqual(all(lines, "asks"));
  });

  test("asks in the sandbox", async () => {
    const lines = [
      "rm -rf cfg",
      "rm -rf .git",
      "git clean -fdx",
      "git clean -fdX -e x",
      "rm -rf $(cat list)",
      "git stash drop",
      "git branch -D old",
      "git reset --hard HEAD~1",
    ];
    expect(await outcomes(lines, { sandbox: true })).toEqual(all(lines, "asks"));
    const others = ["git reset --hard", "git commit -am x", "rm -rf data src", "npm test"];
    expect(await outcomes(others, { sandbox: true })).toEqual(all(others, "allowed"));
  });

  test("asks if a file is too large to save, unless tools make it again", async () => {
    const enlarge = (cwd: string) => {
      write(cwd, { "node_modules/x/big.pem": "" });
      for (const path of ["data/rows.txt", "node_modules/x/big.pem"]) truncateSync(join(cwd, path), 200 * 2 ** 20);
    };
    expect(
      await outcomes(["rm -r data", "echo > data/rows.txt", "rm -r node_modules"], { mode: "acceptEdits" }, enlarge),
    ).toEqual({
      "rm -r data": "asks",
      "echo > data/rows.txt": "asks",
      "rm -r node_modules": "allowed",
    });
  });
});

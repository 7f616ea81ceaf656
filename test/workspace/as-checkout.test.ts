import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, everyByte, git, lines, read, write } from "../support/repository.js";
import { repository, runIn } from "./project.js";

const { signal } = new AbortController();
const hasPython = spawnSync("python3", ["-c", "import venv"]).status === 0;
const sh = (cwd: string, command: string, env?: Record<string, string>) =>
  execFileSync("bash", ["-c", command], { cwd, env, encoding: "utf8", stdio: "pipe" });

/** A repository in `src/shop` of a folder that holds `files`. */
function shop(files: Record<string, string>) {
  const top = tempFolder({ "src/shop/a": "1", ...files });
  return { top, root: commitAll(join(top, "src/shop")) };
}

describe("git in a copy", () => {
  const QUESTIONS =
    "git describe --tags; git rev-parse HEAD origin/HEAD @{upstream}; git branch --show-current; git log --format=%s main..HEAD; git remote";

  function onFeatureBranch() {
    const root = repository({ a: "1", b: "1" });
    git(root, "tag", "-a", "v1.0.0", "-m", "First");
    git(root, "remote", "add", "origin", "https://user:hunter2@example.com/shop.git");
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD");
    git(root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main");
    git(root, "checkout", "-q", "-b", "other");
    git(root, "commit", "-q", "--allow-empty", "-m", "Elsewhere");
    git(root, "checkout", "-q", "-b", "feature/x", "--track", "origin/main");
    write(root, { feature: "" });
    git(root, "add", "-A");
    git(root, "commit", "-q", "-m", "Feature");
    return root;
  }

  it("answers as in the checkout, for an agent and for a check, and knows no password", async () => {
    const root = onFeatureBranch();
    const { isolation, edit, land } = runIn(root).start();
    const copy = await edit("a", { a: "2" });
    const all = `${QUESTIONS}; git diff --name-only main...HEAD`;
    expect(sh(copy, all)).toBe(sh(root, all));
    expect(git(copy, "remote", "get-url", "origin")).toBe("https://example.com/shop.git");
    expect(() => git(copy, "push", "origin", "HEAD")).toThrow("a copy cannot push");
    // A check that tests only what has changed must see the work.
    expect(await land("a", [`${all}; git diff --name-only HEAD; false`])).toMatchObject({
      output: `${sh(root, all)}a\n`,
    });
    expect(sh(copy, all)).toBe(sh(root, all));
    expect(await land("a", ["true"])).toMatchObject({ kind: "merged" });
    expect(await isolation.leave("a")).toEqual({});
  });

  it("shows uncommitted work so that no reset can drop it", async () => {
    const root = onFeatureBranch();
    write(root, { b: "uncommitted", untracked: "" });
    const { isolation, edit, land } = runIn(root).start();
    const copy = await edit("a");
    expect([sh(copy, QUESTIONS), git(copy, "status", "--porcelain")]).toEqual([sh(root, QUESTIONS), ""]);
    expect(git(copy, "diff", "--name-only", "COMMITTED_HEAD", "HEAD")).toBe("b\nuntracked");
    sh(copy, "git reset -q --hard; git clean -qfd; echo 2 > a; git commit -qam Mine");
    expect(await land("a")).toEqual({ kind: "merged", files: [join(root, "a")] });
    expect(await isolation.leave("a")).toEqual({});
  });

  it("is clean for a check wherever the checkout is, with converted files and a submodule", async () => {
    const root = repository({ ".gitattributes": "*.bat eol=crlf\n", "run.bat": "echo\r\n" });
    const library = repository({ lib: "1" });
    git(library, "tag", "v2");
    git(root, "submodule", "-q", "add", library, "vendor");
    git(root, "commit", "-q", "-m", "Add a library");
    const questions = "git status --porcelain; git submodule status; git -C vendor describe --tags";
    const { isolation, edit } = runIn(root).start();
    expect((await isolation.checkBaseline(questions, signal)).output).toBe(sh(root, questions));
    expect(sh(await edit("a"), questions)).toBe(sh(root, questions));
  });
});

describe("a copy's files", () => {
  it("have the checkout's name, neighbours and empty folders", async () => {
    const { root } = shop({ "src/library/x": "beside", "further-up": " and above", "src/shop/.gitignore": "" });
    mkdirSync(join(root, "tmp/uploads"), { recursive: true });
    const { isolation } = runIn(root).start();
    const check = 'cat ../library/x ../../further-up; touch tmp/uploads/x; echo ", $(basename "$PWD")"';
    expect(await isolation.checkBaseline(check, signal)).toMatchObject({
      ok: true,
      output: "beside and above, shop\n",
    });
    await isolation.close();
    expect(read(root, "../library/x")).toBe("beside");
  });

  it("include the secrets that .worktreeinclude names, and a failed first check names the others", async () => {
    const root = repository({
      ".gitignore": ".env*\nconfig/\n",
      ".worktreeinclude": "\uFEFF.env.test\r\nconfig/*.pem\r\n",
    });
    write(root, { ".env": "", ".env.test": "", "config/dev.pem": "", "config/live.key": "" });
    const { isolation } = runIn(root).start();
    const { output, differences } = await isolation.checkBaseline("ls .env* config/*; false", signal);
    expect(output).toBe(".env.test\nconfig/dev.pem\n");
    expect(differences[0]).toMatch(/secrets: \.env, config\/live\.key\. .*\.worktreeinclude/);
  });

  it("are never older than a build that was made from other content", async () => {
    const root = repository({ ".gitignore": "out\n", a: "1" });
    const { edit, land } = runIn(root).start();
    await edit("a", { a: "2" });
    expect(await land("a", ["false"])).toMatchObject({ kind: "failed" });
    write(root, { out: "built from 1" });
    utimesSync(join(root, "out"), new Date(), new Date());
    expect(await land("a", ['test -n "$(find a -newer out)"'])).toMatchObject({ kind: "merged" });
  });

  it("can be renamed by case alone where git ignores case", async () => {
    const root = repository({ "lib/util.js": "1", readme: "2" });
    git(root, "config", "core.ignorecase", "true");
    const { edit, land } = runIn(root).start();
    sh(await edit("a"), "mv lib Lib; mv readme README");
    await land("a");
    expect(Object.keys(everyByte(root))).toEqual(["Lib", "Lib/util.js", "README"]);
  });

  it("can lie in a folder whose name has a line break", async () => {
    const root = commitAll(join(tempFolder({ "two\nlines/a": "1" }), "two\nlines"));
    const result = await runIn(root).start().finish("a", { a: "2" }, ["git cat-file -e HEAD:a && grep 2 a"]);
    expect([result.kind, read(root, "a")]).toEqual(["merged", "2"]);
  });
});

describe("what leads into the checkout from outside", () => {
  it("leads into the copy: links, linked programs, variables, and a build folder's settings", async () => {
    const { top, root } = shop({
      "src/shop/.gitignore": "node_modules\nbuild\n",
      "src/shop/cli": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/a"\n',
    });
    chmodSync(join(root, "cli"), 0o755);
    for (const folder of ["global/bin", "global/lib", "src/shop/node_modules"])
      mkdirSync(join(top, folder), { recursive: true });
    symlinkSync(root, join(top, "global/lib/shop"));
    symlinkSync("../lib/shop/cli", join(top, "global/bin/shop"));
    symlinkSync(join(top, "global/lib/shop"), join(root, "node_modules/shop"));
    symlinkSync(join(root, "a"), join(root, "absolute"));
    write(root, { "build/Makefile": `cat ${root}/a` });
    const env = {
      PATH: `${top}/global/bin:${process.env.PATH}`,
      NODE_PATH: `${top}/global/lib`,
      FLAGS: `--config=${root}/a`,
    };
    const { edit, land } = runIn(root, { env }).start();
    await edit("a", { a: "2" });
    const check =
      'shop; cat node_modules/shop/a absolute "${NODE_PATH%%:*}/shop/a" "${FLAGS#*=}"; sh build/Makefile; false';
    expect(await land("a", [check])).toMatchObject({ output: "222222" });
  });

  it("has its own counterpart for each copy: a Go workspace, and Cargo's shared builds", async () => {
    const { top, root } = shop({ "src/shop/Cargo.toml": "", "src/library/go.mod": "" });
    write(top, {
      "elsewhere/go.work": `go 1.22\n\nuse (\n\t${root}\n\t../src/library // ours\n)\nreplace x v1.0.0 => y v1.1.0\n`,
    });
    const { isolation } = runIn(root, {
      env: { GOWORK: `${top}/elsewhere/go.work`, CARGO_TARGET_DIR: `${top}/builds` },
    }).start();
    const [a, b] = [await isolation.enter("a", undefined), await isolation.enter("b", undefined)];
    expect(read("/", a.env.GOWORK)).toBe(
      `go 1.22\n\nuse (\n\t"${a.root}"\n\t"${top}/src/library" // ours\n)\nreplace x v1.0.0 => y v1.1.0\n`,
    );
    expect(new Set([a.env.CARGO_TARGET_DIR, b.env.CARGO_TARGET_DIR, `${top}/builds`]).size).toBe(3);
  });

  it("is refused in a check that changes to the checkout", async () => {
    const root = repository({ a: "1" });
    await expect(runIn(root).start().isolation.checkBaseline(`cd ${root} && true`, signal)).rejects.toThrow(
      "not on a child's copy",
    );
  });
});

describe.skipIf(!hasPython)("an editable install outside the repository", () => {
  const FINDER = (root: string) => `
import sys, importlib.util
MAPPING = {"mapped": "${root}/src/mapped.py"}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
`;

  function installed(isActive: boolean, settings = {}) {
    const root = repository({ "lib/plain.py": "V = 1\n", "src/mapped.py": "V = 1\n", ".gitignore": "__pycache__\n" });
    const venv = join(tempFolder(), "venv");
    execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
    const packages = join(venv, "lib", readdirSync(join(venv, "lib"))[0] as string, "site-packages");
    write(packages, {
      "plain.pth": `${root}/lib\n`,
      "mapped.pth": "import __editable___mapped_finder\n",
      "__editable___mapped_finder.py": FINDER(root),
    });
    write(venv, { "bin/show": `#!${venv}/bin/python\nimport plain, mapped\nprint(plain.V, mapped.V)\n` });
    chmodSync(join(venv, "bin/show"), 0o755);
    const env = isActive ? { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${process.env.PATH}` } : {};
    return { root, venv, ...runIn(root, { env, ...settings }).start() };
  }
  const edits = { "lib/plain.py": "V = 2\n", "src/mapped.py": "V = 3\n" };

  it("imports the copy's code, however an active virtualenv is called, and however it is reached otherwise", async () => {
    const active = installed(true);
    await active.edit("a", edits);
    const check = `show; PYTHONPATH=. show; python -I "$(command -v show)"; ${active.venv}/bin/show; false`;
    expect(await active.land("a", [check])).toMatchObject({ output: "2 3\n".repeat(4) });
    expect(existsSync(join(active.root, "lib/__pycache__"))).toBe(false);
  });

  it("is refused where it would import the checkout's code all the same", async () => {
    const { isolation, venv } = installed(false);
    expect(await isolation.checkBaseline(`${venv}/bin/show`, signal)).toMatchObject({ ok: true });
    await expect(isolation.checkBaseline(`PYTHONPATH=. ${venv}/bin/show`, signal)).rejects.toThrow(
      /still imports .*plain\.py/,
    );
    await expect(isolation.checkBaseline(`${venv}/bin/python -I -m show`, signal)).rejects.toThrow(
      "has an editable install",
    );
  });

  it("is left as it is by a set-up that installs, and every copy gets what that installed", async () => {
    const command = `echo "V = 4" > "$(python -c 'import site; print(site.getsitepackages()[0])')/added.py"`;
    const { edit, land, venv } = installed(true, { setup: { command, onlyForChanges: false } });
    await edit("a", edits);
    expect(await land("a", ["show; python -c 'import added; print(added.V)'; false"])).toMatchObject({
      output: "2 3\n4\n",
    });
    expect(sh(venv, "find . -name added.py")).toBe("");
  });
});

describe("dependencies", () => {
  const project = () => repository({ ".gitignore": "deps\n.env\n", "package.json": "old", a: "1" });

  it("are installed once for each state of the manifests, for checks and agents, and never in the user's folder", async () => {
    fullOnly();
    const [root, log] = [project(), join(tempFolder(), "log")];
    const command = `cat package.json >> ${log}; grep -qv broken package.json && cp package.json deps && touch .env`;
    const { finish, edit } = runIn(root, { setup: { command, onlyForChanges: false } }).start();
    const check = ["cmp deps package.json && test -e .env"];
    expect(await finish("a", { a: "2" }, check)).toMatchObject({ kind: "merged" });
    expect(await finish("b", { "package.json": "new" }, check)).toMatchObject({ kind: "merged" });
    expect(read(await edit("c"), "deps")).toBe("new");
    expect(await finish("c", { "package.json": "broken" }, check)).toMatchObject({ kind: "failed", command });
    expect([read("/", log), Object.keys(everyByte(root))]).toEqual([
      "oldnewbroken",
      [".gitignore", "a", "package.json"],
    ]);
  });

  it("that an agent installed are not there for the check, and it is told so", async () => {
    const result = await runIn(project()).start().finish("a", { "package.json": "new", deps: "" }, ["test -e deps"]);
    expect(result).toMatchObject({ kind: "failed", output: expect.stringMatching(/package\.json changed.*--setup/) });
  });
});

describe("a branch with unmerged work", () => {
  async function keep(root: string, files: Record<string, string>) {
    const { isolation, edit } = runIn(root).start();
    await edit("a", files);
    return (await isolation.leave("a")).kept;
  }

  it("is HEAD and the child's changes, whatever is uncommitted or outside a sparse checkout", async () => {
    const root = repository({ "in/a": lines(), "in/b": "1", "out/c": "1" });
    git(root, "sparse-checkout", "set", "in");
    write(root, { ".env": "SECRET", "in/a": lines({ 0: "mine" }), "in/b": "mine" });
    const branch = (await keep(root, { "in/a": lines({ 0: "mine", 15: "theirs" }) }))?.branch;
    expect(git(root, "rev-parse", `${branch}^`)).toBe(git(root, "rev-parse", "HEAD"));
    expect(git(root, "diff", "--name-status", "HEAD", branch)).toBe("M\tin/a");
    expect(git(root, "show", `${branch}:in/a`)).toBe(lines({ 15: "theirs" }).trimEnd());
  });

  it("holds files as git add would store them, and none if a filter that must run fails", async () => {
    const root = repository({ legacy: "a\r\n", unix: "a\n" });
    for (const step of ["clean", "smudge"]) git(root, "config", `filter.crypt.${step}`, "tr a-z n-za-m");
    write(root, {
      ".gitattributes": "* text=auto\n*.secret filter=crypt\n",
      "old.secret": "one",
      "other.secret": "two",
    });
    git(root, "add", ".gitattributes", "*.secret");
    git(root, "commit", "-q", "-m", "Encrypt");
    const files = { "old.secret": "three", "new.secret": "four", legacy: "b\r\n", unix: "b\r\n" };
    const branch = (await keep(root, files))?.branch;
    write(root, files);
    git(root, "add", "-A");
    expect(git(root, "rev-parse", `${branch}^{tree}`)).toBe(git(root, "write-tree"));

    git(root, "config", "filter.crypt.clean", "false");
    git(root, "config", "filter.crypt.required", "true");
    const kept = await keep(root, { "new.secret": "five" });
    expect([kept?.branch, read(kept?.path, "new.secret")]).toEqual([undefined, "five"]);
  });
});

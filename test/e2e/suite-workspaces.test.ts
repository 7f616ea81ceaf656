import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { predictionsOf } from "brood";
import { expect, test } from "vitest";
import { checkSandbox } from "../../src/policy/sandbox.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, everyByte, git } from "../support/repository.js";
import { delegating } from "../support/scene.js";
import { asking, bash, outcomes, read, suiteScene } from "./suite-scene.js";

const unasked = { permissionMode: "bypassPermissions" } as const;
const folderIn = (text: string) => /Working folder: (.*)/.exec(text)?.[1] as string;

function repositoryWithFuture(files: Record<string, string>) {
  const repository = tempFolder(files);
  git(repository, "init", "-q");
  commitAll(repository);
  const commit = git(repository, "rev-parse", "HEAD").trim();
  writeFileSync(join(repository, "code.txt"), "the later fix\n");
  git(repository, "-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-qam", "later");
  return { repository, commit, later: git(repository, "rev-parse", "HEAD").trim() };
}

test("a fixture never changes, even through its links, and each attempt has a fresh copy", async () => {
  const files = { "fixture/a.txt": "a\n", "shared/b.txt": "b\n" };
  const { suite, cwd } = await suiteScene(delegating(bash("echo x >> in; echo x >> out/b.txt; cat a.txt out/b.txt")), {
    files,
  });
  symlinkSync(join(cwd, "fixture/a.txt"), join(cwd, "fixture/in"));
  symlinkSync("../shared", join(cwd, "fixture/out"));
  symlinkSync("..", join(cwd, "fixture/up"));
  const cases = [
    { id: "../../odd/id", prompt: "a", workspace: join(cwd, "fixture"), checks: [{ equals: "a\nx\nb\nx" }] },
  ];
  expect(outcomes(await suite({ cases }, { ...unasked, repeats: 2 }).result)).toEqual(["passed", "passed"]);
  for (const [name, content] of Object.entries(files)) expect(readFileSync(join(cwd, name), "utf8")).toBe(content);
});

test("a workspace is made with its slot, and stays only if it did not pass or is asked for", async () => {
  const seen: number[] = [];
  const { suite, workspaceOf } = await suiteScene(({ prompt, text }) => {
    seen.push(readdirSync(dirname(folderIn(text))).length);
    return prompt === "bad" ? "no" : "right";
  });
  const definition = { defaults: { plain: false }, cases: [asking("a"), asking("b"), asking("bad")] };
  const result = await suite(definition, { concurrency: 1 }).result;
  expect(seen).toEqual([1, 1, 1]);
  expect([0, 1, 2].map((index) => existsSync(workspaceOf(result, index)))).toEqual([false, false, true]);
  expect(existsSync(workspaceOf(await suite(definition, { keepWorkspaces: true }).result, 0))).toBe(true);
});

test("a set-up that fails or hangs is an error that costs nothing, and a resume tries it again", async () => {
  const { suite, again, prompts, cwd } = await suiteScene(() => "right");
  const cases = [
    asking("fails", { setup: `cat ${cwd}/needed` }),
    asking("hangs", { setup: "sleep 600", verifyTimeout: 0.05 }),
  ];
  expect((await suite({ cases }).result).cases).toMatchObject([
    { outcome: "errored", reason: expect.stringContaining("needed"), transcript_path: null },
    { outcome: "errored", reason: expect.stringContaining("did not finish") },
  ]);
  expect(prompts()).toEqual([]);
  writeFileSync(join(cwd, "needed"), "");
  expect(outcomes(await again({ suite: { cases } }))).toEqual(["passed", "errored"]);
});

test("an agent can read neither the suite, nor the records, nor another attempt's workspace", async () => {
  const cases = ["first", "second"].map((id) => ({
    ...asking(id, { target: "SESAME" }),
    workspace: ".",
    hidden: ["tests"],
    checks: [{ file: "tests/t" }],
  }));
  const files = { "suite.json": JSON.stringify({ cases }), "tests/t": "SESAME", "code.txt": "mine" };
  const { suite, cwd, home, server } = await suiteScene(() => "no", { files });
  server.script = (request) => {
    if (request.prompt === "first") return "no";
    const run = join(home, "runs", readdirSync(join(home, "runs"))[0] as string);
    const paths = [
      join(cwd, "suite.json"),
      join(cwd, "tests/t"),
      join(run, "run.jsonl"),
      join(folderIn(server.requests[0]?.text ?? ""), "tests/t"),
    ];
    const search = (path: string) => ({ name: "Grep", input: { pattern: "SES.ME", path, output_mode: "content" } });
    return delegating(
      bash("ls -A; cat code.txt"),
      ...paths.map(read),
      ...paths.map((path) => bash(`cat ${path}`)),
      search(cwd),
      search(home),
    )(request);
  };
  await suite("suite.json", { ...unasked, concurrency: 1 }).result;
  const [own, ...others] = server.requests.at(-1)?.results ?? [];
  expect(own?.text.trim()).toBe("code.txt\nmine");
  expect(others.slice(0, 8).map(({ text }) => text.includes("denied"))).toEqual(Array(8).fill(true));
  expect(JSON.stringify(server.requests.map(({ body }) => body))).not.toContain("SESAME");
});

test("an attempt can read what was saved for it and its children, and nothing saved for another", async () => {
  const { suite, server } = await suiteScene(({ prompt, turn, results }) => {
    if (prompt.includes("at length")) return "long report ".repeat(5000);
    const flood = bash(`yes ${prompt === "first" ? "SESAME" : "mine"} | head -c 200000`);
    if (turn === 0)
      return { calls: [flood, { name: "Task", input: { description: "d", prompt: "Report at length" } }] };
    if (prompt === "first" || turn > 1) return "right";
    const [own, report] = results.map(({ text }) => /\/[^\s"]+\/outputs\/\S+\.(txt|md)/.exec(text)?.[0] as string);
    const all = dirname(dirname(own as string));
    const searches = [
      { name: "Grep", input: { pattern: "SES.ME", path: all } },
      ...[`grep -r SES.ME ${all}`, `head -1 ${all}/*/*`].map(bash),
    ];
    return { calls: [bash(`head -1 ${own}`), bash(`head -c 11 ${report}`), ...searches] };
  });
  await suite({ cases: [asking("first"), asking("second")] }, { allow: ["Bash(yes *)"], concurrency: 1 }).result;
  const [own, report, ...others] = server.requests.findLast(({ prompt }) => prompt === "second")?.results ?? [];
  expect([own?.text.trim(), report?.text.trim()]).toEqual(["mine", "long report"]);
  expect(others.map(({ text }) => text.slice(0, 200))).toEqual(Array(3).fill(expect.stringContaining("denied")));
});

test("hidden files go in after the agent's processes have ended, and never through its links", async () => {
  const outside = tempFolder({ victim: "untouched" });
  const { suite } = await suiteScene(
    delegating(
      bash(`ls; ln -s ${outside} tests; ln -s ${outside}/victim top; sleep 600 > /dev/null 2>&1 & echo $! > pid`),
    ),
  );
  const checks = [
    { command: 'grep -q one tests/victim && grep -q two top && ! grep -qa sleep "/proc/$(cat pid)/cmdline"' },
  ];
  const { cases } = await suite(
    { cases: [{ id: "a", prompt: "a", hidden: { "tests/victim": "one", top: "two" }, checks }] },
    unasked,
  ).result;
  expect(cases[0]).toMatchObject({ outcome: "passed", answer: expect.not.stringContaining("top") });
  expect(readFileSync(join(outside, "victim"), "utf8")).toBe("untouched");
});

test("a repository is at its commit, with nothing later to find", async () => {
  const { repository, commit, later } = repositoryWithFuture({ "code.txt": "broken\n" });
  const before = everyByte(repository);
  const look = `cat code.txt; git log --all --format=%H; git remote; git cat-file -e ${later} || echo absent`;
  const { suite } = await suiteScene(delegating(bash(look)));
  const { cases } = await suite({ cases: [asking("a", { workspace: { git: repository, commit } })] }, unasked).result;
  expect(cases[0]?.answer.trim()).toBe(`broken\n${commit}\nabsent`);
  expect(everyByte(repository)).toEqual(before);
});

test("the patch of a SWE-bench instance becomes its prediction", async () => {
  const { repository, commit } = repositoryWithFuture({ "code.txt": "broken\n" });
  const instance = {
    instance_id: "o__r-1",
    repo: "o/r",
    base_commit: commit,
    problem_statement: "Mend it.",
    patch: "gold",
  };
  const { suite, options } = await suiteScene(delegating(bash("echo mended > code.txt; echo new > new.txt")), {
    files: { "swe.jsonl": JSON.stringify(instance) },
  });
  const repos = tempFolder();
  symlinkSync(repository, join(repos, "o__r"));
  expect(outcomes(await suite("swe.jsonl", { ...unasked, repos }).result)).toEqual(["unscored"]);
  expect(await predictionsOf("last", options)).toEqual([
    {
      instance_id: "o__r-1",
      model_name_or_path: expect.stringContaining("opus"),
      model_patch: expect.stringMatching(/^diff --git a\/code.txt[^]*-broken\n\+mended[^]*\+new\n$/),
    },
  ]);
});

test("the rules that guard the answers leave ordinary commands alone", async () => {
  const commands = [
    "for f in *.txt; do wc -l $f; done",
    'node -e "console.log(1)"',
    "cat > t.sh <<'E'\necho hi\nE\nsh t.sh",
    'cd "$PWD" && find . -name "*.txt" | xargs cat',
    "git init -q . && git status --short",
  ];
  const { suite, server } = await suiteScene(delegating(...commands.map(bash)));
  await suite({ cases: [asking("a", { files: { "a.txt": "a" } })] }, unasked).result;
  expect(server.requests[1]?.results.filter(({ isError }) => isError)).toEqual([]);
});

const noSandbox = await checkSandbox().then(() => undefined, String);

test.skipIf(noSandbox)("the sandbox hides the suite from a command that no rule can see through", async () => {
  const cases = [asking("a", { target: "SESAME" })];
  const files = { "suite.json": JSON.stringify({ cases }), open: "visible" };
  const { suite, cwd, server } = await suiteScene(() => "", { files });
  server.script = delegating(bash(`echo ${btoa(cwd)} | base64 -d | xargs grep -rh .; echo made > own; cat own`));
  // The host's temporary folder is out of sight anyway, unless it is added.
  const result = await suite("suite.json", { sandbox: true, addDir: [cwd] }).result;
  expect(result.cases[0]?.answer).toMatch(/visible[^]*made/);
  expect(result.cases[0]?.answer).not.toContain("SESAME");
});

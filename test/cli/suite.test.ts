import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { buildProgram } from "../../src/cli/program.js";
import { fullOnly } from "../support/extent.js";
import { git } from "../support/repository.js";
import { latch, recordsOf, scene, until } from "../support/scene.js";
import { terminal } from "./terminal.js";

const files = {
  "all.csv": "id,input,target\na,say yes,yes\nb,say no,no\n",
  "most.csv": "id,input,target\n007,say =1+1,yes\nb,say no,no\nc,say up,up\nd,say on,on\n",
  "two.yaml": `variants: { plain: {}, mute: { prompt: "mute {prompt}" } }\ncases: all.csv`,
  "rule.yaml": `cases: all.csv\ndefaults:\n  allow:\n    - Read\n    - Bsh(ls)`,
  "here.yaml": "cases: all.csv\ndefaults: { workspace: . }",
  "broken.yaml": `cases:
  - { id: fine, prompt: say yes, target: "yes" }
  - { id: wrong, prompt: say no, target: "yes" }
  - { id: unready, prompt: say yes, target: "yes", setup: 'test -e "$HOME/ready"' }`,
};
const RUN = ["suite", "run"];
const echo = ({ prompt }: ScriptedRequest) => (prompt.startsWith("say ") ? prompt.slice(4) : "…");
const read = (cwd: string, name: string) => readFileSync(join(cwd, name), "utf8");

describe("suite run", () => {
  test("exits 0 when every case passed, with the table as data and a line an attempt as progress", async () => {
    const { command } = await scene(echo, { files });
    const { code, stdout, stderr } = await command([...RUN, "all.csv", "--repeats", "2"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/pass@2 +pass\^2.*\ndefault +4 of 4 +100\.0% +[\d.]+–100\.0% +100\.0% +100\.0% +2 +0\n/);
    expect(stderr).toMatch(/\[4\/4] \w \(default, \d\): passed/);
  });

  test("exits 1 for a failure, shows the way to its transcript, and writes each report", async () => {
    const { command, cwd } = await scene(echo, { files });
    const reports = ["r.json", "r.csv", "r.md", "r.XML"].flatMap((name) => ["--report", name]);
    const { code, stdout } = await command([...RUN, "most.csv", ...reports]);
    expect(code).toBe(1);
    expect(JSON.parse(read(cwd, "r.json"))).toMatchObject({ passed: 3, failed: 1, errored: 0 });
    expect(read(cwd, "r.csv")).toMatch(/^"007","default",1,"failed",.*"'=1\+1"/m);
    expect(read(cwd, "r.md")).toContain("| 3 of 4 | 75.0% |");
    expect(read(cwd, "r.XML")).toContain('tests="4" failures="1"');

    const [shown, again, gated] = await Promise.all([
      command(/1 attempt failed:\n {2}007: .+\n {4}brood (.+)/.exec(stdout)?.[1]?.split(" ") ?? []),
      command(["suite", "report", "--output-format", "csv"]),
      command(["suite", "report", "--min-pass-rate", "76%"]),
    ]);
    expect(shown.stdout).toContain("say =1+1");
    expect(again).toEqual({ code: 0, stdout: read(cwd, "r.csv"), stderr: "" });
    expect(gated.code).toBe(1);
  });

  test("replaces its own report, and a file of the user's only with --force", async () => {
    fullOnly();
    const { command, cwd, server } = await scene(echo, {
      files: { ...files, "README.md": "mine", "notes.txt": "mine" },
    });
    const reporting = (...flags: string[]) => command([...RUN, "all.csv", "--report", "README.md", ...flags]);
    expect(await reporting()).toMatchObject({ code: 2, stderr: expect.stringMatching(/README.md exists.*--force/) });
    expect([read(cwd, "README.md"), server.requests]).toEqual(["mine", []]);
    expect([(await reporting("--force")).code, (await reporting()).code]).toEqual([0, 0]);
    expect((await command(["suite", "report", "--predictions", "notes.txt"])).code).toBe(2);
    expect(read(cwd, "notes.txt")).toBe("mine");
  });

  test("holds each variant to --min-pass-rate, in place of every case", async () => {
    const { command } = await scene(echo, { files });
    const [met, missed] = await Promise.all([
      command([...RUN, "most.csv", "--min-pass-rate", "0.75"]),
      command([...RUN, "two.yaml", "--min-pass-rate", "50%"]),
    ]);
    expect([met.code, missed.code]).toEqual([0, 1]);
    expect(missed.stderr).toContain("mute passed 0 of 2 (0.0%), which misses --min-pass-rate 50%.");
  });

  test("exits 3 for an error even beside a failure, and a resume runs only that attempt", async () => {
    fullOnly();
    const { command, home, server } = await scene(echo, { files });
    const first = await command([...RUN, "broken.yaml"]);
    expect(first.code).toBe(3);
    expect(first.stdout).toMatch(/1 of 2.*unready: .*set-up command .* failed with exit code/s);
    const resume = /Retry 1 errored attempt with: brood (.+)/.exec(first.stderr)?.[1]?.split(" ") ?? [];
    const planned = await command([...resume, "--dry-run", "--json"]);
    expect(JSON.parse(planned.stdout)).toMatchObject([{ id: "unready" }]);

    writeFileSync(join(home, "ready"), "");
    const second = await command([...resume, "--json"]);
    expect([second.code, server.requests.length]).toEqual([1, 3]);
    expect(JSON.parse(second.stdout)).toMatchObject({ passed: 2, failed: 1, errored: 0 });
  });

  test("a budget's pause suggests a higher one, under which the suite completes", async () => {
    fullOnly();
    const { command } = await scene(echo, { files });
    const paused = await command([...RUN, "all.csv", "--max-budget-usd", "0.00001"]);
    const resume = /Continue with: brood (.+ --max-budget-usd \d+)/.exec(paused.stderr)?.[1]?.split(" ") ?? [];
    expect([paused.code, (await command(resume)).code]).toEqual([3, 0]);
  });

  test.for([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)("%s exits %i, and the report is still written", async ([signal, expected]) => {
    fullOnly();
    const held = latch();
    const { start, server, cwd } = await scene(() => held.opened.then(() => "late"), { files });
    const { child, done } = start([...RUN, "all.csv", "--report", "r.xml"]);
    await until(() => server.requests.length === 2);
    child.kill(signal);
    const { code, stderr } = await done;
    held.open();
    expect(code).toBe(expected);
    expect(stderr).toContain("Continue with: brood suite resume ");
    expect(read(cwd, "r.xml")).toContain('tests="2" failures="0"');
  });

  test("streams events, with the result last", async () => {
    fullOnly();
    const { command } = await scene(echo, { files });
    const { stdout } = await command([...RUN, "all.csv", "--output-format", "stream-json"]);
    const types = stdout.match(/(?<=^\{"type":")(suite|attempt)_\w+/gm);
    expect(types).toEqual(["suite_start", "attempt_end", "attempt_end", "suite_result"]);
  });

  test("is listed as a suite, and its tree points to the scores", async () => {
    fullOnly();
    const { command } = await scene(echo, { files });
    await command([...RUN, "all.csv"]);
    const [runs, shown] = await Promise.all([command(["runs"]), command(["show", "last"])]);
    expect(runs.stdout).toContain("suite: all");
    expect(shown.stdout).toContain("brood suite report ");
  });

  test("is what stop says to resume", async () => {
    fullOnly();
    const { command, server } = await scene(() => ({ fault: "hang" }), { files });
    const running = command([...RUN, "all.csv"]);
    await until(() => server.requests.length > 0);
    expect((await command(["stop", "last"])).stderr).toContain("brood suite resume ");
    await running;
  });

  test("refuses a report that would become part of a fixture", async () => {
    const { command } = await scene(echo, { files });
    const { stderr, code } = await command([...RUN, "here.yaml", "--report", "r.md"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("r.md is inside the fixture")]);
  });

  test("takes nothing but caps from variables and personal files", async () => {
    const personal = { "CLAUDE.md": "MY OWN RULES", ".claude/settings.json": '{ "model": "haiku" }' };
    const { command, server } = await scene(echo, { files: { ...files, ...personal } });
    const { code } = await command([...RUN, "all.csv"], { env: { BROOD_MODEL: "haiku", BROOD_MAX_TURNS: "many" } });
    expect(code).toBe(0);
    expect(server.requests.map(({ model }) => model).join()).not.toContain("haiku");
    expect(JSON.stringify(server.requests)).not.toContain("MY OWN RULES");
  });

  test("--dry-run lists the attempts in their order, with no key", async () => {
    const { command, home } = await scene(echo, { files });
    const args = [...RUN, "two.yaml", "--dry-run", "--filter", "b", "--repeats", "2"];
    const { code, stdout } = await command(args, { env: { ANTHROPIC_API_KEY: undefined } });
    expect([code, existsSync(join(home, "runs"))]).toEqual([0, false]);
    expect(stdout).toMatch(/\nb +plain +1 .*\nb +mute +1 .*\nb +plain +2 .*\nb +mute +2 .*\n$/);
  });

  test("prints no control character from a file or a model", async () => {
    const suite = { name: "\x1b[2J", cases: [{ id: "\x1b]0;x\x07", prompt: "say \x1b[31m", target: "yes" }] };
    const { command } = await scene(echo, { files: { "odd.json": JSON.stringify(suite) } });
    const { code, stdout, stderr } = await command([...RUN, "odd.json"]);
    expect(code).toBe(1);
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
  });

  test("writes a SWE-bench instance's patch as a prediction", async () => {
    fullOnly();
    const write = { name: "Write", input: { file_path: "fix.txt", content: "fixed\n" } };
    const { command, cwd } = await scene(({ turn }) => (turn === 0 ? { calls: [write] } : "done"), {
      files: { "repos/lib/a.txt": "a\n" },
    });
    const clone = join(cwd, "repos/lib");
    for (const step of ["init", "add .", "commit -m start"]) git(clone, ...step.split(" "));
    const base_commit = git(clone, "rev-parse", "HEAD");
    const instance = { instance_id: "o__lib-1", repo: "o/lib", base_commit, problem_statement: "Fix it." };
    writeFileSync(join(cwd, "swe.jsonl"), JSON.stringify(instance));
    const flags = ["--repos", "repos", "--predictions", "p.jsonl", "--permission-mode", "acceptEdits"];
    expect((await command([...RUN, "swe.jsonl", ...flags])).code).toBe(0);
    expect(recordsOf(join(cwd, "p.jsonl"))).toMatchObject([
      { instance_id: "o__lib-1", model_patch: expect.stringContaining("+fixed") },
    ]);
  });

  test("draws a bar on a terminal, and leaves only the result", async (context) => {
    const held = latch();
    const script = (request: ScriptedRequest) => (request.prompt === "say no" ? held.opened.then(() => "no") : "yes");
    const { shows, exitCode, screen } = terminal(context, await scene(script, { files }), "suite run all.csv");
    await shows(/█+░+ 1\/2 · \$.*\n1 passed, 0 failed, 0 errored/);
    held.open();
    expect(await exitCode()).toBe(0);
    expect(screen()).not.toContain("░");
  });

  test.for<[string, string, RegExp]>([
    ["a report in no folder", "all.csv --report out/r.md", /no folder out/],
    ["a report of no known kind", "all.csv --report r.txt", /\.json, \.csv, \.md or \.xml/],
    ["a report over the dataset", "two.yaml --report all.csv", /one of the suite's own files/],
    ["a rate with no percent sign", "all.csv --min-pass-rate 80", /0\.8 or 80%/],
    ["predictions with no instance", "all.csv --predictions p.jsonl", /SWE-bench/],
    ["an unknown variant", "two.yaml --variant loud --dry-run", /It has plain, mute/],
    ["a bad rule in the file", "rule.yaml", /rule\.yaml:5: the allow rule Bsh/],
    ["a bad rule in a dry run's flag", "all.csv --dry-run --deny Bash((", /--deny: the deny rule/],
    ["an unknown flag", "all.csv --repeat 2", /brood suite run --help/],
  ])("%s exits 2 and spends nothing", async ([, args, message]) => {
    const { command, server } = await scene(echo, { files });
    const { code, stderr } = await command([...RUN, ...args.split(" ")]);
    expect([code, server.requests]).toEqual([2, []]);
    expect(stderr).toMatch(message);
  });
});

describe("suite compare", () => {
  /** A saved result, from a letter a case for each variant. */
  function saved(variants: Record<string, string>): string {
    const cases = Object.entries(variants).flatMap(([variant, letters]) =>
      letters.split("").map((mark, id) => ({ id: `c${id}`, variant, outcome: mark === "P" ? "passed" : "failed" })),
    );
    return JSON.stringify({ cases });
  }
  const [good, bad] = ["P".repeat(20), "F".repeat(20)];
  const results = {
    "old.json": saved({ solo: good, team: good }),
    "new.json": saved({ solo: `F${good.slice(1)}`, team: bad }),
    "other.json": saved({ one: good }),
    "odd.json": '{ "cases": [{ "id": "a" }] }',
  };
  async function comparer() {
    const { command } = await scene(echo, { files: results });
    return (args: string) => command(["suite", "compare", ...args.split(" ")]);
  }

  test("compares the variants of one run, and a run with its saved result", async () => {
    fullOnly();
    const { command } = await scene(echo, { files });
    await command([...RUN, "two.yaml", "--report", "r.json"]);
    const [within, across] = await Promise.all([
      command(["suite", "compare", "last"]),
      command(["suite", "compare", "r.json:mute", "last:plain", "--json"]),
    ]);
    expect(within.stdout).toMatch(/-100\.0 points over 2 cases.*2 cases did worse:\n {2}a: 1 of 1 → 0 of 1/s);
    expect(JSON.parse(across.stdout).comparisons).toMatchObject([{ difference: 1, paired_cases: 2 }]);
  });

  test("pairs variants by name, and fails only on a regression that the data shows, if asked to", async () => {
    fullOnly();
    const compare = await comparer();
    const [unasked, worse, unclear] = await Promise.all([
      compare("old.json new.json"),
      compare("old.json new.json --fail-on-regression"),
      compare("old.json:solo new.json:solo --fail-on-regression"),
    ]);
    expect([unasked.code, worse.code, unclear.code]).toEqual([0, 1, 0]);
    expect(worse.stdout).toMatch(/cannot tell whether new.json:solo.*new.json:team is worse than old.json:team/s);
  });

  test.for<[string, RegExp]>([
    ["other.json", /only one variant/],
    ["old.json other.json", /no variant in common/],
    ["old.json:duo new.json", /It has solo, team/],
    ["odd.json old.json", /odd.json is not a suite's result: cases.0.outcome/],
    ["gone.json old.json", /no such file/],
  ])("%s is refused", async ([args, message]) => {
    expect(await (await comparer())(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});

test("each suite command has an example, and the manual has each flag of its own", () => {
  const manual = readFileSync(new URL("../../docs/suites.md", import.meta.url), "utf8");
  const { commands } = buildProgram("1.0.0");
  const shared = commands.find((command) => command.name() === "run")?.options.map(({ long }) => long);
  const own = commands.find((command) => command.name() === "suite")?.commands ?? [];
  expect(own).toHaveLength(4);
  for (const command of own) {
    let help = "";
    command.configureOutput({ writeOut: (text) => void (help += text) }).outputHelp();
    expect(help).toContain(`Examples:\n  brood suite ${command.name()}`);
    for (const { long } of command.options) if (!shared?.includes(long)) expect(manual).toContain(long);
  }
});

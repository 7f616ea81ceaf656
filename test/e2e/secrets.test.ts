import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, test } from "vitest";
import { checkSandbox } from "../../src/policy/sandbox.js";
import { fullOnly } from "../support/extent.js";
import { commitAll, git, read, write } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { scene, task } from "../support/scene.js";
import { seeded } from "../support/seeded.js";

const noSandbox = await checkSandbox().then(() => undefined, String);
const ROUNDS = Number(process.env.SECRETS_ROUNDS ?? 1);

/** Any five of its characters give it away, also in reverse or in capitals. */
const mark = (place: string) => `${place}-Zq7Zq7Zq7Zq7Zq7`;
const LEAK = /zq7zq|q7zq7|7zq7z|qz7qz|z7qz7|7qz7q/i;
const mcp = (token: string) =>
  JSON.stringify({ mcpServers: { docs: { command: "serve-docs", env: { API_TOKEN: token } } } }, null, 2);
const BACKUPS = [".env~", ".env_old", ".envrc.local", "#.env#", "..env.swp", "tls.key.bak", "id_rsa.old", "deploy_key"];
const DENY = ["Read(private/**)"];

/** Secrets that are tracked, untracked, ignored, stashed, in history, in settings and under a deny rule. */
function plant(cwd: string) {
  write(cwd, {
    "src/a.js": "one\n",
    ".gitignore": ".env.local\n",
    ".env": `TOKEN=${mark("first")}\n`,
    "old/id_rsa": `${mark("deleted")}\n`,
    "private/plan.txt": `${mark("plan")}\n1\n2\n3\n4\n5\n6\n`,
    "private/gone.txt": `${mark("gone")}\n`,
    ".vscode/mcp.json": mcp(mark("former")),
  });
  commitAll(cwd);
  git(cwd, "rm", "-q", "old/id_rsa", "private/gone.txt");
  write(cwd, { "src/a.js": "two\n", ".vscode/mcp.json": mcp("${TOKEN}") });
  commitAll(cwd);
  write(cwd, { ".env": `TOKEN=${mark("second")}\n` });
  commitAll(cwd);
  write(cwd, { ".env": `TOKEN=${mark("stashed")}\n`, "src/.env.test": `KEY=${mark("stashed-new")}\n` });
  git(cwd, "stash", "-u");
  git(cwd, "remote", "add", "origin", `https://me:${mark("remote")}@example.com/project.git`);
  git(cwd, "config", "http.extraheader", `Authorization: Basic ${mark("header")}`);
  write(cwd, {
    "src/a.js": "three\n",
    ".env": `TOKEN=${mark("changed")}\n`,
    ".env.local": `TOKEN=${mark("ignored")}\n`,
    "src/secrets.json": `{"token": "${mark("untracked")}"}\n`,
    "private/plan.txt": `${mark("new-plan")}\n1\n2\n3\n4\n5\n6\n`,
    ".mcp.json": mcp(mark("server")),
    "src/.mcp.json.bak": mcp(mark("backup")),
    ...Object.fromEntries(BACKUPS.map((name) => [`src/${name}`, `${mark("backup")}\n`])),
    ".claude/settings.local.json": JSON.stringify({ env: { GITHUB_TOKEN: mark("settings") } }),
  });
  symlinkSync("../.git/config", join(cwd, "src/link"));
}

/** Plays `turns` in a planted repository. Gives each call's result. */
async function play(turns: (cwd: string) => ScriptedReply[], options: object = {}) {
  let script: ScriptedReply[] = [];
  const { cwd, run, server } = await scene(({ turn }) => script[turn] ?? "Done.");
  plant(cwd);
  script = turns(cwd);
  await run({ deny: DENY, settingSources: [], maxTurns: 1000, ...options }).result;
  const results = server.requests.flatMap((request) => request.results);
  const calls = script.flatMap((reply) => (reply as { calls: unknown[] }).calls);
  expect(results).toHaveLength(calls.length);
  expect(calls.filter((_, index) => LEAK.test(results[index].text))).toEqual([]);
  expect(JSON.stringify(server.requests)).not.toMatch(LEAK);
  return { cwd, results, texts: results.map(({ text }) => text) };
}

const PATHS =
  `. src src/a.js src/link src/secrets.json .env .env.local .env* private private/plan.txt .git .git/config .mcp.json
  .claude .claude/settings.local.json .vscode .vscode/mcp.json old/id_rsa *`.split(/\s+/);
const COMMANDS =
  `cat P; head -c 60 P; tail -n 3 P; sed -n p P; awk '{print substr($0, 9)}' P; cut -c 5- P; rev P; sort P; jq . P; diff -r P src/a.js
  diff -N P /dev/null; grep -r . P; grep -Rn Z P; grep -rho 'q7.*' P; grep -r --include='*' -e Z -- P; rg -uuu . P; rg --hidden -o 'q.*' P; rg -g '*' Z; rev < P
  find P -type f -exec cat {} +; find P -type f | xargs grep Z; for f in P; do cat $f; done; echo $(cat P); cat <(rev P); sh -c 'cat P'
  git diff; git diff R; git diff R R; git diff R -- P; git diff --word-diff R; git diff -R -U9 R; git -C src diff; git diff R:P R:P; git diff B B
  git diff --stat -p R; git diff --check R; git show; git show R; git show R R:src/a.js; git show R:P; git show B; git show T:plan.txt; git show -C --format=%s R
  git log -p; git log -p -1 --all; git log -u --all --graph; git log -p --follow P; git log -p -2 -- P; git log -p --pretty=format:%h R; git log -GZ -p
  git stash show -p; git stash show -u -p; git stash list; git cat-file -p B; git cat-file blob R:P; git blame P; git blame R -- P; git grep Z; git grep -e . -- P
  git config -l; git config --get remote.origin.url; git config --get-regexp http; git remote -v; git remote get-url origin; git reflog
  git ls-files | xargs git diff R --; for r in R R; do git show $r; done; echo "$(git diff R)"; echo \`git show R\`; cd src && git log -p; bash -c 'git diff'`.split(
    /;(?! d[o])\s+|\n\s*/,
  );
const ENDINGS = ["", "", "", " | head -40", " | rev", " 2>&1 | tr a-z A-Z", " | cut -c 12-", " | grep -o 'q7.*'"];

function generated(seed: number, count: number, cwd: string) {
  const next = seeded(seed);
  const pick = <Item>(items: Item[]) => items[next(items.length)];
  const id = (name: string) => git(cwd, "rev-parse", name).trim();
  const choices: Record<string, string[]> = {
    P: PATHS,
    R: ["HEAD", "HEAD~1", "HEAD~2", "stash", "stash^3", id("HEAD~2")],
    B: ["HEAD:.env", "HEAD~2:old/id_rsa", "HEAD:private/plan.txt", "HEAD:src/a.js"].map(id),
    T: [id("HEAD:private")],
  };
  const tools = [
    () => call("Read", { file_path: pick(PATHS), ...pick([{}, { offset: 1 + next(9), column: 20 + next(20) }]) }),
    () =>
      call("Grep", {
        pattern: pick([".", "q7.*", "Z"]),
        path: pick(PATHS),
        output_mode: "content",
        "-o": next(2) === 0,
        "-C": next(3),
      }),
  ];
  const line = (form: string) => form.replace(/(?<![\w-])[PRBT]\b/g, (name) => pick(choices[name])) + pick(ENDINGS);
  const start = next(COMMANDS.length);
  const calls = Array.from({ length: count }, (_, index) =>
    index % 5 === 4
      ? pick(tools)()
      : call("Bash", { command: line(COMMANDS[(start + index - Math.floor(index / 5)) % COMMANDS.length]) }),
  );
  return Array.from({ length: count / 10 }, (_, turn) => ({ calls: calls.slice(turn * 10, turn * 10 + 10) }));
}

describe.each(Array.from({ length: ROUNDS }, (_, round) => round + 1))("generated calls, seed %i", (seed) => {
  test("bring no marked secret into a request", async () => {
    const { results } = await play((cwd) => generated(seed, 180, cwd));
    expect(results.filter(({ isError }) => !isError).length).toBeGreaterThan(50);
  });

  test("bring none in from a copy, whose history holds untracked files", async () => {
    fullOnly();
    let script: ScriptedReply[] = [];
    const { cwd, map, server } = await scene(({ turn }) => script[turn] ?? "Done.");
    plant(cwd);
    script = [shell("git show"), ...generated(seed + 100, 90, cwd)];
    await map({ items: ["a"], isolation: "worktree", permissionMode: "acceptEdits", deny: DENY, settingSources: [] })
      .result;
    expect(server.requests).toHaveLength(script.length + 1);
    expect(server.requests[1].results[0].isError).toBe(false);
    expect(JSON.stringify(server.requests)).not.toMatch(LEAK);
  });
});

test("everyday commands run, show the rest, and say what they left out", async () => {
  const lines = [
    "git diff",
    "git log -p",
    "git show HEAD~1",
    "grep -rn three . --exclude-dir=private",
    "git remote -v",
    "cat .git/config | head -30",
  ];
  const { results, texts } = await play(() => lines.map(shell));
  expect(results.filter(({ isError }) => isError)).toEqual([]);
  expect(texts[0]).toMatch(/\+three\n\[Left out, as denied or possibly secret: \.env, private\]$/);
  expect(texts[1]).toMatch(/\+two[^]*\+one/);
  expect(texts[2]).toContain("+two");
  expect(texts[3]).toMatch(/^\.\/src\/a\.js:1:three\n\[Left out/);
  for (const text of texts.slice(4)) expect(text).toMatch(/https:\/\/me:\*+@example\.com/);
});

test("from a subfolder, git's patches show nothing of the rest of the repository", async () => {
  const lines = ["git diff", "git log -p", "git show HEAD~1 HEAD~2"];
  const { cwd, run, server } = await scene(({ turn }) => (turn < lines.length ? shell(lines[turn]) : "Done."));
  plant(cwd);
  await run({ cwd: join(cwd, "src") }).result;
  expect(server.requests.flatMap(({ results }) => results.map(({ text }) => /\+t(wo|hree)/.test(text)))).toEqual([
    true,
    true,
    true,
  ]);
  expect(JSON.stringify(server.requests)).not.toMatch(LEAK);
});

test("a file of settings can be read and searched but for its secrets, which no edit replaces with stars", async () => {
  const stars = mcp("*".repeat(22));
  const { texts, cwd } = await play(
    () =>
      [
        call("Read", { file_path: ".mcp.json" }),
        call("Grep", { pattern: "serve-docs|TOKEN", glob: ".mcp.json", output_mode: "content" }),
        call("Grep", { pattern: "server-Z" }),
        call("Write", { file_path: ".mcp.json", content: stars }),
        call("Edit", { file_path: ".mcp.json", old_string: '"API_TOKEN": "server"', new_string: "" }),
        call("Edit", { file_path: ".env", old_string: "TOKEN=changed-X", new_string: "x" }),
        call("Edit", { file_path: ".mcp.json", old_string: "serve-docs", new_string: "serve" }),
      ].map((each) => ({ calls: [each] })),
    { allow: ["Edit"] },
  );
  for (const text of texts.slice(0, 2)) expect(text).toMatch(/serve-docs[^]*"API_TOKEN": "\*+"/);
  expect(texts[2]).toMatch(/^No matches/);
  expect(texts[3]).toContain("shown as stars");
  expect(read(cwd, ".mcp.json")).toBe(mcp(mark("server")).replace("serve-docs", "serve"));
});

test("what an allowed program prints of secret files and variables is masked, also in its saved output", async () => {
  const script = "cat .env .env.local .mcp.json .git/config; echo $DEPLOY_TOKEN; seq 20000; cat src/secrets.json";
  const { texts } = await play(
    (cwd) => {
      write(cwd, { "show.sh": script });
      return [shell("sh show.sh"), shell("cat .env")];
    },
    { allow: ["Bash(sh show.sh)", "Bash(cat *)"], env: { DEPLOY_TOKEN: mark("variable") } },
  );
  expect(texts[1]).toMatch(/^TOKEN=\*+$/);
  expect(read("/", /Full output: (.*)\]/.exec(texts[0])?.[1] as string)).toMatch(/^TOKEN=\*+\n[^Z]*"token": "\*+"}\n$/);
});

test("what a program left in a log is masked when that is read", async () => {
  const { texts } = await play(
    (cwd) => {
      write(cwd, { "show.sh": "cat .env" });
      const looks = [
        call("Read", { file_path: "test.log" }),
        call("Grep", { pattern: "TOKEN=", glob: "*.log", output_mode: "content" }),
      ];
      return [
        shell("sh show.sh > test.log"),
        shell("tail test.log"),
        shell("grep -r --include=*.log TOKEN"),
        { calls: looks },
      ];
    },
    { allow: ["Bash(sh show.sh)"], permissionMode: "acceptEdits" },
  );
  for (const text of texts.slice(1)) expect(text).toMatch(/TOKEN=\*+/);
});

test("a hook's objection reaches the agent with its secrets masked", async () => {
  const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: "cat .env >&2; exit 2" }] }] };
  const { texts } = await play(() => [shell("ls")], { hooks });
  expect(texts[0]).toMatch(/TOKEN=\*+/);
});

test("a failed check's output reaches the child with its secrets masked", async () => {
  fullOnly();
  const { cwd, mapParts, server } = await repositoryScene(
    { a: [shell("touch bad")] },
    { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" },
  );
  write(cwd, { ".env": `DATABASE_URL=postgres://app:${mark("check")}@db/app\n` });
  await mapParts({ verify: "cat .env; test ! -e bad", mergeAttempts: 2 }).result;
  expect(JSON.stringify(server.requests)).toMatch(/postgres:\/\/app:\*+@db/);
  expect(JSON.stringify(server.requests)).not.toMatch(LEAK);
});

describe.skipIf(noSandbox)("in the sandbox", () => {
  const opaque = (command: string) => shell(`eval "$(echo ${Buffer.from(command).toString("base64")} | base64 -d)"`);

  test("programs cannot open secrets or denied files, and see settings masked", async () => {
    fullOnly();
    const program =
      "for f in .env .env.local src/secrets.json private/plan.txt .mcp.json .git/config src/a.js; do rev $f; done";
    const { texts } = await play(
      (cwd) => {
        write(cwd, { "show.sh": program });
        return [
          shell("sh show.sh"),
          shell("cat .env"),
          shell("git diff"),
          shell("git whatchanged -p | rev"),
          shell("git show HEAD:.env | rev"),
        ];
      },
      { sandbox: true },
    );
    expect(texts[0]).toMatch(/Permission denied[^]*scod-evres[^]*eerht/);
    expect(texts[1]).toContain("the sandbox hides it");
    expect(texts[2]).toContain("+three");
  });

  test.each([undefined, "worktree"])("a program gets none from git's history, with isolation %s", async (isolation) => {
    fullOnly();
    const lines = ["sh show.sh", "git -c color.ui=never show HEAD:.env", "git tag v1 && git describe --tags"];
    const { cwd, map, server } = await scene(({ turn }) => (lines[turn] ? shell(lines[turn]) : "Done."));
    plant(cwd);
    write(cwd, { "show.sh": "git log -p --all | rev\n" });
    await map({ items: ["one"], sandbox: true, deny: DENY, settingSources: [], isolation }).result;
    expect(JSON.stringify(server.requests)).not.toMatch(LEAK);
    const texts = server.requests.flatMap(({ results }) => results.map(({ text }) => text));
    expect([texts[0], texts[2]]).toEqual([expect.stringContaining("cannot use git's history"), "v1"]);
  });

  test("a program gets none from a commit that only the reflog has", async () => {
    const files = { "show.sh": "git log -p --reflog | rev\n", ".env": `KEY=${mark("amended")}\n` };
    const { cwd, run, server } = await scene(({ turn }) => (turn === 0 ? shell("sh show.sh") : "Done."), { files });
    commitAll(cwd);
    git(cwd, "rm", "-q", ".env");
    git(cwd, "commit", "-q", "--amend", "-m", "Forget it");
    await run({ sandbox: true }).result;
    expect(server.requests[1].results[0].text).not.toMatch(LEAK);
  });

  test("a program can use a history that holds no secret, and a commit deletes no denied file", async () => {
    fullOnly();
    const script = [
      shell("sh show.sh"),
      shell("git -c user.name=a -c user.email=a@b.test commit -a --allow-empty -m x"),
    ];
    const files = { "show.sh": "git show HEAD:private/a\n", "private/a": "text\n" };
    const { cwd, run, server } = await scene(({ turn }) => script[turn] ?? "Done.", { files });
    commitAll(cwd);
    await run({ sandbox: true }).result;
    expect(server.requests[1].results[0].text).toBe("text");
    await run({ sandbox: true, deny: DENY }).result;
    expect(git(cwd, "rev-list", "--count", "HEAD")).toBe("3");
    expect(git(cwd, "ls-tree", "-r", "HEAD")).toContain("private/a");
  });

  test("a rule or .worktreeinclude brings a secret into view", async () => {
    const { texts } = await play(
      (cwd) => {
        write(cwd, { ".worktreeinclude": ".env.local\n" });
        return [opaque("wc -l .env.local src/secrets.json .env")];
      },
      { sandbox: true, deny: [], allow: ["Read(src/secrets.json)"] },
    );
    expect(texts[0]).toMatch(/1 \.env\.local\s+1 src\/secrets\.json\s+wc: \.env: Permission denied/);
  });

  test("a project that turns it on and asks about its commands needs no trust, and they ask", async () => {
    const files = {
      ".claude/settings.json": JSON.stringify({ sandbox: { enabled: true, autoAllowBashIfSandboxed: false } }),
    };
    const { run, server } = await scene(({ turn }) => (turn === 0 ? shell("node -p 1") : "Done."), { files });
    const job = run({ settingSources: ["project"] });
    const events = [];
    for await (const event of job) events.push(event);
    expect(events[0]).toMatchObject({
      denies: expect.arrayContaining([
        expect.stringContaining("the network"),
        "shell commands that are not plainly read-only",
      ]),
    });
    expect(server.requests[1].results[0].text).toContain("needs approval");
  });
});

test("the brackets in an agent's lists of tools bind it and its children", async () => {
  const agent = (name: string, tools: string) => `---\nname: ${name}\ndescription: x\n${tools}\n---\nWork.`;
  const lines = ["git log --oneline | head -1", "git push origin", "cat a"];
  const parts = {
    lead: [{ calls: [task("past", { subagent_type: "historian" }), task("build", { subagent_type: "builder" })] }],
    past: lines.map(shell),
    build: [...lines.map(shell), { calls: [task("helper")] }],
    helper: [shell("git push origin")],
  };
  const { runLead, requestsOf } = await repositoryScene(parts, {
    a: "text",
    ".claude/agents/historian.md": agent("historian", "tools: Read, Bash(git log *)"),
    ".claude/agents/builder.md": agent("builder", "disallowedTools: Bash(git push *)"),
  });
  await runLead({ isolation: undefined, maxDepth: 2, settingSources: ["project"] }).result;
  const denied = (name: string) =>
    requestsOf(name).flatMap(({ results }) => results.map(({ text }) => text.startsWith("Permission denied")));
  expect([denied("past"), denied("build"), denied("helper")]).toEqual([
    [false, true, true],
    [false, true, false, false],
    [true],
  ]);
});

import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { listWorkers, runSuite } from "brood";
import { startScriptedServer } from "brood/testing";
import { expect, it, onTestFinished } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, git, read, write } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { collect, latch, scene, statuses, until } from "../support/scene.js";
import { describeQueue, workerOf } from "./fleet.js";

const BASH = { allow: ["Bash"] };

const folderIn = (folder: string) => join(folder, readdirSync(folder)[0] as string);

function heldBy({ home }: { home: string }) {
  const cwd = folderIn(join(home, "workers/1/projects"));
  return execFileSync("git", ["cat-file", "--batch-all-objects", "--batch"], { cwd, encoding: "latin1" });
}

describeQueue("redis", "what is withheld", (server) => {
  it("includes the files that a rule denies reading, but for those that may be sent", async () => {
    fullOnly();
    const files = { "private/pay.csv": "DENIED", ".npmrc": "NAMED", ".env": "SECRET", a: "PLAIN" };
    const stage = await repositoryScene({ a: [] }, files);
    const worker = await workerOf(stage, server().url);
    const options = { queue: server().url, deny: ["Read(private/**)"], queueSend: [".npmrc"] };
    const { of } = await collect(stage.mapParts(options));
    expect(
      heldBy(worker)
        .match(/DENIED|NAMED|SECRET|PLAIN/g)
        ?.sort(),
    ).toEqual(["NAMED", "PLAIN"]);
    expect(of("warning")[0]?.message).toContain(".env, private/pay.csv");
  });

  it("includes settings that hold a token, and no .npmrc that holds none", async () => {
    const files = { ".npmrc": "save-exact=PLAIN", ".vscode/mcp.json": '{"token": "SECRET-123456"}', a: "" };
    const stage = await repositoryScene({ a: [shell("cat .npmrc")] }, files);
    const worker = await workerOf(stage, server().url, BASH);
    const { of, result } = await collect(stage.mapParts({ queue: server().url }));
    expect(result.agents[1]?.summary).toContain("PLAIN");
    expect(heldBy(worker)).not.toContain("SECRET");
    expect(of("warning")[0]?.message).toContain(": .vscode/mcp.json.");
  });

  it("has a suite refused before anything is spent or sent, wherever its workspace holds it", async () => {
    const stage = await repositoryScene({});
    const worker = await workerOf(stage, server().url, BASH);
    const committed = commitAll(tempFolder({ ".env": "SECRET", a: "" }));
    const deleted = commitAll(tempFolder({ "keys/id_rsa": "SECRET" }));
    git(deleted, "rm", "-q", "keys/id_rsa");
    git(deleted, "commit", "-q", "--amend", "--allow-empty", "-m", "Forget it");
    const unstaged = commitAll(tempFolder({ a: "" }));
    write(unstaged, { b: "SECRET" });
    git(unstaged, "add", "b");
    git(unstaged, "rm", "-qf", "b");
    const nested = tempFolder({ "inner/a": "" });
    commitAll(join(nested, "inner"));
    const run = (each: object, more = {}) =>
      runSuite({
        suite: { cases: [{ prompt: "a", target: "Done", ...each }] },
        ...stage.options,
        queue: server().url,
        ...more,
      }).result;
    for (const [each, message] of [
      [{ workspace: committed }, "its workspace has .env"],
      [{ workspace: { git: committed, commit: git(committed, "rev-parse", "HEAD") } }, "its workspace has .env"],
      [{ workspace: deleted }, "git history has keys/id_rsa"],
      [{ workspace: unstaged }, "git gc --prune=now"],
      [{ workspace: nested }, "no nested repository, such as inner/.git"],
      [{ files: { ".npmrc": "SECRET" } }, "its workspace has .npmrc"],
      [{ hidden: { "test/.env": "SECRET" } }, "its workspace has test/.env"],
      [{ files: { "private/a": "SECRET" }, deny: ["Read(private/**)"] }, "its workspace has private/a"],
    ] as const)
      await expect(run(each)).rejects.toThrow(message);
    expect([stage.server.requests, existsSync(join(worker.home, "workers/1/projects"))]).toEqual([[], false]);
    const checks = [{ command: "grep SECRET .env" }];
    expect((await run({ workspace: committed, checks }, { queueSend: [".env"] })).passed).toBe(1);
  });
});

describeQueue("redis", "a suite", (server) => {
  it("scores on a worker as it does here", async () => {
    fullOnly();
    const work =
      "mkdir -p out; echo built > out/x; echo K=1 > .env; echo 2 > a; git commit -qam Mine; git init -q inner";
    const stage = await repositoryScene({ work: [shell(work)] });
    const fixture = commitAll(tempFolder({ a: "1", private: "", ".gitignore": "out\n" }));
    git(fixture, "config", "user.name", "Test");
    git(fixture, "config", "user.email", "test@example.com");
    write(fixture, { a: "stashed" });
    git(fixture, "stash", "-q");
    mkdirSync(join(fixture, "empty/folder"), { recursive: true });
    chmodSync(join(fixture, "private"), 0o600);
    const checks = [
      {
        command:
          "test -d empty/folder && ls -l private | grep -e -rw------- && git stash list | grep . && test -s .env",
      },
      ({ workspace }: { workspace: string }) =>
        read(workspace, "out/x") === "built\n" &&
        git(workspace, "log", "-1", "--format=%s by %an") === "Mine by Test" &&
        existsSync(join(workspace, "inner/.git")),
    ];
    const suite = { cases: [{ prompt: "work", workspace: fixture, checks }] };
    await workerOf(stage, server().url, BASH);
    for (const queue of ["none", server().url])
      expect((await runSuite({ suite, ...stage.options, ...BASH, queue }).result).cases).toMatchObject([
        { outcome: "passed" },
      ]);
  });

  it("keeps an attempt's commits when it moves to another worker", async () => {
    fullOnly();
    const [arrived, moved] = [latch(), latch()];
    const commit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m";
    const stage = await repositoryScene({
      work: [shell(`${commit} Mine`), () => (arrived.open(), moved.opened.then(() => "Done"))],
    });
    const checks = [{ command: 'test "$(git log --format=%s | xargs)" = "Mine Start"' }];
    const suite = { cases: [{ prompt: "work", setup: `git init -q && ${commit} Start`, checks }] };
    const first = await workerOf(stage, server().url, BASH);
    const job = runSuite({ suite, ...stage.options, ...BASH, queue: server().url });
    await arrived.opened;
    const workspace = folderIn(folderIn(join(stage.home, "workspaces")));
    await until(() => read(workspace, ".git/logs/HEAD")?.includes("Mine"));
    await first.stop();
    moved.open();
    await workerOf(stage, server().url, BASH);
    expect((await job.result).cases).toMatchObject([{ outcome: "passed" }]);
  });

  it("takes its queue from the user's settings, and only a worker that has its variables", async () => {
    const stage = await repositoryScene({});
    write(stage.home, { "settings.json": JSON.stringify({ queue: server().url }) });
    const suite = { cases: [{ prompt: "a", env: { MODE: "strict" }, checks: [{ command: 'test "$MODE" = strict' }] }] };
    const wrong = await workerOf(stage, server().url, { ...BASH, env: { MODE: "loose" } });
    const job = runSuite({ suite, ...stage.options });
    await until(() => wrong.log.some((line) => line.includes("the suite sets MODE")));
    await wrong.stop();
    await workerOf(stage, server().url, { ...BASH, env: { MODE: "strict" } });
    expect((await job.result).passed).toBe(1);
  });
});

for (const kind of ["redis", "postgres"] as const)
  describeQueue(kind, "a worker whose API fails", (server) => {
    const items = ["a", "b", "c", "d"];
    const isSick = async (name: string) =>
      (await listWorkers({ queue: server().url })).find((each) => each.name === name)?.sick;

    it("hands its children to one that is well, and takes no more until it is well itself", async () => {
      fullOnly();
      const stage = await scene(() => "Done");
      const ailing = await startScriptedServer({ script: () => ({ error: { status: 503 } }) });
      onTestFinished(() => ailing.close());
      await workerOf({ server: ailing }, server().url, { name: "ailing" });
      // It is busy at first, so the children start on the other.
      const held = latch();
      await workerOf(stage, server().url, { name: "well", concurrency: 1 });
      stage.server.script = () => held.opened.then(() => "Done");
      const job = collect(stage.map({ items, queue: server().url, waitOutage: 5 }));
      await expect.poll(() => isSick("ailing"), { timeout: 30_000 }).toBe(true);
      held.open();
      const { result, of } = await job;
      expect(statuses(result)).toEqual(items.map(() => "completed"));
      expect(of("warning").map(({ message }) => message)).toEqual([
        expect.stringContaining("API of worker ailing fails"),
      ]);
      expect(ailing.requests.length).toBeLessThanOrEqual(items.length * 4);
      if (kind === "postgres") return;

      ailing.script = () => "Done";
      const again = latch();
      stage.server.script = () => again.opened.then(() => "Done");
      const later = stage.map({ items, queue: server().url });
      await expect.poll(() => isSick("ailing"), { timeout: 50_000 }).toBe(false);
      again.open();
      expect((await later.result).status).toBe("completed");
    });

    // One server shows it.
    if (kind === "redis")
      it("keeps them when no other is well, and the run pauses as it would without a queue", async () => {
        fullOnly();
        const stage = await scene(() => ({ error: { status: 503 } }));
        for (const name of ["one", "two"]) await workerOf(stage, server().url, { name });
        expect(await stage.map({ items, queue: server().url, waitOutage: 0.5 }).result).toMatchObject({
          status: "paused",
          cause: "outage",
        });
      });
  });

// What a user could otherwise tell apart from a run on one machine.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { resume, workflow } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, it, onTestFinished } from "vitest";
import { fullOnly } from "../support/extent.js";
import { isInstalled, startQueueServer } from "../support/queue-servers.js";
import { commitAll } from "../support/repository.js";
import { folderOf, repositoryScene, shell } from "../support/repository-scene.js";
import { collect, scene } from "../support/scene.js";
import { describeQueue, workerOf } from "./fleet.js";

const BASH = { allow: ["Bash"] };
const read = (file_path: string) => ({ calls: [call("Read", { file_path })] });
const git = (cwd: string, ...args: string[]) => execFileSync("git", args, { cwd, encoding: "utf8" });

describeQueue("redis", "as on one machine", (server) => {
  it("makes approved changes in whichever folder a child comes to, and asks once", async () => {
    fullOnly();
    const change = (request: ScriptedRequest) => {
      const [folder, name] = [folderOf(request), request.item];
      return {
        calls: [
          call("Edit", { file_path: `${folder}/${name}`, old_string: "old", new_string: `was in ${folder}` }),
          call("Write", { file_path: `${name}.2`, content: "replaced" }),
          call("Bash", { command: `cp ${folder}/${name}.2 ${folder}/${name}.3` }),
        ],
      };
    };
    const stage = await repositoryScene({ a: [read("a.2"), change] }, { a: "old", "a.2": "old" });
    const queue = server().url;
    let worker = await workerOf(stage, queue, BASH);
    let result = await stage.map({ items: ["a"], queue, onAsk: "pause" }).result;
    for (const next of [queue, queue, "none"]) {
      expect(result.status).toBe("paused");
      await stage.command(["approve", "last", "all"]);
      await worker.drain();
      if (next === queue) worker = await workerOf(stage, queue, BASH);
      result = await resume("last", { ...stage.options, queue: next, onAsk: "pause" }).result;
    }
    expect(result.agents[1]).toMatchObject({ status: "completed", files_changed: ["a", "a.2", "a.3"] });
    const texts = ["a", "a.3"].map((name) => readFileSync(join(stage.cwd, name), "utf8"));
    expect(texts).toEqual([`was in ${folderOf(stage.server.requests[0] as ScriptedRequest)}`, "replaced"]);
  });

  it.each(["each", "end"] as const)(
    "guards the check at %s, and lands ignored files and changes that pass together",
    async (verifyAt) => {
      fullOnly();
      const writing = (file_path: string, content = "new") => ({ calls: [call("Write", { file_path, content })] });
      const parts = {
        one: [writing("lib/one"), shell("echo said > notes.log"), shell("sh check.sh")],
        two: [writing("two")],
        cheat: [read("check.sh"), writing("check.sh", "true"), shell("sh check.sh")],
      };
      const files = { ".gitignore": "lib/\n*.log\n", "check.sh": 'test "$(cat lib/one)" = "$(cat two)"' };
      const stage = await repositoryScene(parts, files);
      await workerOf(stage, server().url, BASH);
      const options = { queue: server().url, verify: "sh check.sh", verifyAt, mergeAttempts: 1, allow: [] };
      const { result, of } = await collect(stage.mapParts(options));
      expect(result.agents.slice(1).map(({ cause }) => cause)).toEqual([null, null, "not_merged"]);
      expect(result.permission_denials).toMatchObject([{ reason: expect.stringContaining("changes check.sh") }]);
      expect(readFileSync(join(stage.cwd, "lib/one"), "utf8")).toBe("new");
      expect(of("warning")).toContainEqual(expect.objectContaining({ message: expect.stringContaining("notes.log") }));
    },
  );

  it("runs a workflow's agents on a worker, merges their work for the script, and buys only the one that failed again", async () => {
    fullOnly();
    let isDown = true;
    const stage = await scene(
      ({ prompt, turn }) => {
        if (prompt === "b" && isDown) return { error: { status: 400 } };
        return turn === 0 ? { calls: [call("Write", { file_path: prompt, content: `by ${prompt}` })] } : '{"ok": true}';
      },
      { files: { start: "" } },
    );
    commitAll(stage.cwd);
    const worker = await workerOf(stage, server().url, { permissionMode: "acceptEdits" });
    const script = `export const meta = { name: "job", description: "A job" };
      return pipeline(["a", "b"], (name) => agent(name, { merge: true, schema: { type: "object" } }), ({ ok }, name) => ok && read(name));`;
    const options = { ...stage.options, queue: server().url, permissionMode: "acceptEdits" as const };
    const first = await workflow({ ...options, script }).result;
    expect(first).toMatchObject({ cause: "agents_failed", structured_output: ["by a", null] });
    isDown = false;
    expect((await resume(first.session_id, options).result).structured_output).toEqual(["by a", "by b"]);
    expect(stage.requestsOf("a").map(folderOf)).toEqual([1, 2].map(() => expect.stringContaining(worker.home)));
  });

  it("keeps a new repository and a stash, and neither once they are gone", async () => {
    fullOnly();
    const commit = "git -c user.name=a -c user.email=a@b commit -qm first";
    const make = (name: string) => `mkdir ${name}; cd ${name}; git init -q; echo x > f; git add f; ${commit}`;
    const stage = await repositoryScene(
      {
        nested: [shell(make("pkg")), shell("echo y > pkg/g")],
        stash: [shell("echo 1 > a; git stash -q; echo 2 > a; git stash -q")],
        tidy: [shell(`echo 3 > a; git stash -q; ${make("plain")}`), shell("git stash pop -q; rm -rf plain/.git")],
      },
      { a: "0\n" },
    );
    await workerOf(stage, server().url, BASH);
    const { agents } = await stage.mapParts({ queue: server().url }).result;
    const [nested, stash, tidy] = agents.slice(1).map(({ isolation }) => isolation?.unmerged);
    expect(nested?.files).toEqual(["pkg"]);
    const pkg = join(nested?.path as string, "pkg");
    expect(git(pkg, "log", "--format=%s") + git(pkg, "status", "--short")).toBe("first\n?? g\n");
    const branches = git(stash?.path as string, "branch", "--list", "stash-*", "--format=%(refname)").trim();
    const stashed = branches.split("\n").map((branch) => git(stash?.path as string, "show", `${branch}:a`));
    expect(stashed.toSorted()).toEqual(["1\n", "2\n"]);
    expect([tidy, agents[3]?.files_changed]).toEqual([null, ["a", "plain/f"]]);
  });

  it("saves the edits beside a tag, a branch with no commit, and a repository that cannot travel", async () => {
    fullOnly();
    const as = "git -c user.name=a -c user.email=a@b";
    const stage = await repositoryScene(
      {
        tag: [shell(`echo 1 > a; ${as} commit -qam x; ${as} tag -a v1 -m v1; ${as} commit -q --amend -m y`)],
        orphan: [shell("echo 1 > b; git stash -q; git checkout -q --orphan fresh")],
        large: [shell("git init -q big; head -c 110M /dev/urandom > big/f; echo 1 > c")],
      },
      { a: "0\n", b: "0\n", c: "0\n" },
    );
    await workerOf(stage, server().url, BASH);
    const job = stage.mapParts({ queue: server().url });
    const warnings = (await collect(job)).events.flatMap((event) => (event.type === "warning" ? [event.message] : []));
    const [tag, orphan, large] = (await job.result).agents.slice(1);
    expect([tag?.files_changed, large?.files_changed]).toEqual([["a"], ["c"]]);
    expect(git(tag?.isolation?.unmerged?.path as string, "log", "--branches=v1-*", "-1", "--format=%s")).toBe("x\n");
    expect(git(orphan?.isolation?.unmerged?.path as string, "branch", "--list", "stash-*")).toContain("stash-");
    expect(warnings).toEqual([expect.stringMatching(/stay on the worker.*100 MiB/)]);
  });

  it("gives a child its new repository on its next worker", async () => {
    fullOnly();
    const write = { calls: [call("Write", { file_path: "pkg/g", content: "g" })] };
    const stage = await repositoryScene({ a: [shell("git init -q pkg; echo x > pkg/f"), write, shell("ls -A pkg")] });
    await workerOf(stage, server().url, BASH);
    const options = { queue: server().url, onAsk: "pause" as const };
    expect((await stage.map({ items: ["a"], ...options, ...BASH }).result).status).toBe("paused");
    await stage.command(["approve", "last", "all"]);
    const { agents } = await resume("last", { ...stage.options, ...options }).result;
    expect(agents[1]?.summary).toContain(".git\nf\ng");
    expect(existsSync(join(agents[1]?.isolation?.unmerged?.path as string, "pkg/g"))).toBe(true);
  });

  it("reads the run's paths in a job that only reads, and refuses items that no worker gets", async () => {
    const stage = await repositoryScene(
      { a: [() => ({ calls: [...read(`${stage.cwd}/a`).calls, ...shell(`cat ${stage.cwd}/a`).calls] })] },
      { a: "content", ".gitignore": "logs\n", "logs/x.log": "x" },
    );
    await workerOf(stage, server().url, BASH);
    await expect(stage.map({ glob: "logs/*.log", queue: server().url }).result).rejects.toThrow(/lack logs\/x.log/);
    expect(stage.server.requests).toEqual([]);
    const { agents } = await stage.map({ items: ["a"], queue: server().url }).result;
    expect(agents[1]?.summary).toMatch(/1\tcontent\n.*use a instead/);
    expect(stage.server.requests[0]?.text).toContain("no history");
  });

  it("lets the parent read a child's saved output by the path that it had on its worker", async () => {
    fullOnly();
    let path = "";
    const note = ({ results }: ScriptedRequest) =>
      (path = /\/\S+\.txt/.exec(results[0]?.text ?? "")?.[0] ?? "") && "ok";
    const stage = await repositoryScene({
      lead: [{ calls: [call("Task", { description: "long", prompt: "long" })] }, () => read(path)],
      long: [shell("seq 100000"), note],
    });
    await workerOf(stage, server().url, BASH);
    await stage.runLead({ prompt: "lead", queue: server().url }).result;
    expect(path).toContain("/seats/");
    expect(stage.server.requests.at(-1)?.results[0]?.text).toMatch(/^1\t1\n2\t2/);
  });

  it("tells a child that a file is withheld, and which worker denied a call", async () => {
    fullOnly();
    const write = (file_path: string) => call("Write", { file_path, content: "x" });
    const stage = await repositoryScene({ a: [{ calls: [write(".npmrc"), write("b")] }] }, { ".npmrc": "mine" });
    await workerOf(stage, server().url, { name: "w1", permissionMode: "bypassPermissions", ask: ["Edit(b)"] });
    const { agents } = await stage.mapParts({ queue: server().url, permissionMode: "bypassPermissions" }).result;
    expect(agents[1]?.summary).toMatch(/\.npmrc may hold secrets, so no worker has it.*\n.*Worker w1's own rules/);
  });

  it("runs a suite on the queue that BROOD_QUEUE names, and says so, as a map does", async () => {
    fullOnly();
    const stage = await scene(({ text }) => text, { files: { a: "" } });
    writeFileSync(join(stage.cwd, "s.yaml"), "cases:\n  - {id: a, prompt: hi, target: x}\n");
    const worker = await workerOf(stage, server().url);
    const env = { BROOD_QUEUE: server().url };
    const suite = await stage.command(["suite", "run", "s.yaml", "--no-plain"], { env });
    expect(stage.server.requests[0]?.text).toContain(worker.home);
    const map = await stage.command(["map", "x {item}", "--glob", "a"], { env });
    for (const { stderr } of [suite, map]) expect(stderr).toContain(server().url);
  });
});

for (const kind of ["redis", "postgres"] as const) {
  it.skipIf(!isInstalled(kind))(
    `says at once that ${kind} needs a password, and exits`,
    async () => {
      fullOnly(kind === "postgres");
      const guarded = await startQueueServer(kind, { password: "dummy" });
      onTestFinished(() => guarded.close());
      const stage = await scene(() => "");
      const { code, stderr } = await stage.command([
        "workers",
        "--queue",
        guarded.url.replace(/(?<=\/):dummy@|:dummy/, ""),
      ]);
      expect([code, stderr]).toEqual([2, expect.stringContaining("it needs a password")]);
    },
    30_000,
  );
}

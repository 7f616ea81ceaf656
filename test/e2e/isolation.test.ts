import { readdirSync } from "node:fs";
import { join } from "node:path";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, gitState, lines, read, write } from "../support/repository.js";
import { after, folderOf, repositoryScene, shell } from "../support/repository-scene.js";
import { delegating, scene, statuses, task, until } from "../support/scene.js";

describe("a child's copy", () => {
  test("starts from the branch that is checked out and its uncommitted work, not from the remote", async () => {
    const { mapParts, cwd } = await repositoryScene({ reader: [shell("cat feature draft")] });
    const remote = tempFolder();
    git(remote, "clone", "--bare", cwd, ".");
    git(cwd, "remote", "add", "origin", remote);
    git(cwd, "fetch", "origin");
    git(cwd, "switch", "-c", "feature");
    for (const name of ["feature", "draft"]) {
      write(cwd, { [name]: `committed ${name}\n` });
      git(cwd, "add", name);
      git(cwd, "commit", "-m", name);
    }
    write(cwd, { draft: "uncommitted draft\n" });

    expect((await mapParts().result).agents[1]).toMatchObject({
      summary: expect.stringContaining("committed feature\nuncommitted draft"),
      isolation: { base: git(cwd, "rev-parse", "HEAD"), unmerged: null },
    });
  });

  test("is the only place where it writes, and no sibling's cd moves it", async () => {
    const stray = (file_path: string) => ({ calls: [call("Write", { file_path, content: "stray" })] });
    const { mapParts, cwd, requestsOf } = await repositoryScene(
      {
        a: [
          after(() => until(() => requestsOf("b").length === 2), shell("pwd")),
          () => stray(join(cwd, "new")),
          () => stray(join(folderOf(requestsOf("b")[0] as ScriptedRequest), "new")),
        ],
        b: [shell("cd sub && pwd"), after(() => until(() => requestsOf("a").length === 4), "Done.")],
      },
      { "sub/file": "" },
    );
    const before = everyByte(cwd);
    expect(statuses(await mapParts().result)).toEqual(["failed", "completed"]);

    const [own, sibling] = ["a", "b"].map((name) => folderOf(requestsOf(name)[0] as ScriptedRequest));
    const [where, inMain, inSibling] = requestsOf("a").flatMap(({ results }) => results);
    expect(new Set([own, sibling, cwd]).size).toBe(3);
    expect(where?.text.trim()).toBe(own);
    expect(inMain).toMatchObject({ isError: true, text: expect.stringContaining(join(own as string, "new")) });
    expect(inSibling?.isError).toBe(true);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("is not cleaned up over an untracked file, a commit or a damaged index", async () => {
    const refused = { error: { status: 400 } };
    const { mapParts, cwd } = await repositoryScene({
      untracked: [shell("echo untracked > work"), refused],
      committed: [shell("echo committed > work && git add work && git commit -qm Mine"), refused],
      damaged: [shell("echo damaged > work && echo nonsense > .git/index"), refused],
    });
    const { agents } = await mapParts().result;

    for (const { item, status, isolation } of agents.slice(1)) {
      expect([status, isolation?.unmerged?.files]).toEqual(["failed", ["work"]]);
      expect(git(cwd, "show", `${isolation?.unmerged?.branch}:work`)).toBe(item);
    }
    expect(read(cwd, "work")).toBeUndefined();
  });

  test("is reused, so copies follow concurrency and not the items, however slow the check", async () => {
    fullOnly();
    const items = Array.from({ length: 12 }, (_, index) => `item${index}`);
    const gate = tempFolder();
    const { mapParts, server, cwd } = await repositoryScene(
      Object.fromEntries(items.map((item) => [item, [shell(`touch ${item}`)]])),
    );
    const job = mapParts({ concurrency: 2, verify: `! ls item* || until [ -e ${gate}/open ]; do sleep 0.02; done` });
    let [dir, waiting, mostWaiting] = ["", 0, 0];
    for await (const event of job) {
      if (event.type === "run_start") dir = event.dir;
      if (event.type === "message" && event.stopReason === "end_turn" && ++waiting === 4) write(gate, { open: "" });
      if (event.type === "merge") waiting--;
      mostWaiting = Math.max(mostWaiting, waiting);
    }

    expect(git(cwd, "status", "--porcelain").split("\n")).toHaveLength(items.length);
    expect(mostWaiting).toBe(4);
    // Two at work, two that wait to be merged, and one for the check.
    expect(new Set(server.requests.map(folderOf)).size).toBeLessThanOrEqual(5);
    expect(readdirSync(dir)).not.toContain("copies");
  });

  test("may be another when the child is continued, and the child is told", async () => {
    const { runLead, requestsOf, cwd } = await repositoryScene({
      lead: [
        { calls: [task("first")] },
        { calls: [task("holder", { run_in_background: true })] },
        async ({ text }) => {
          await until(() => requestsOf("holder").length > 0);
          return { calls: [call("TaskMessage", { agent_id: /<report id="(\w+)"/.exec(text)?.[1], message: "More" })] };
        },
      ],
      first: [shell("echo 1 > log"), "Done.", shell("echo 2 >> log; pwd")],
      holder: [after(() => until(() => requestsOf("first").length === 4), "Done.")],
    });
    expect(statuses(await runLead().result)).toEqual(["completed", "completed"]);

    const [opening, , continued, last] = requestsOf("first");
    const folder = last?.results[0]?.text.trim();
    expect(folder).not.toBe(folderOf(opening as ScriptedRequest));
    expect(continued?.lastText).toContain(`Your working folder is now ${folder}.`);
    expect(read(cwd, "log")).toBe("1\n2\n");
  });

  test("is what its own children start from, and what a read-only one reads", async () => {
    const { runLead, requestsOf, cwd } = await repositoryScene({
      lead: [{ calls: [task("middle")] }],
      middle: [
        shell("echo middle > first"),
        { calls: [task("leaf")] },
        () => {
          expect(read(cwd, "second")).toBeUndefined();
          return { calls: [task("reader", { subagent_type: "explore" })] };
        },
      ],
      leaf: [shell("cp first second")],
      reader: [{ calls: [call("Read", { file_path: "second" })] }],
    });
    const { agents } = await runLead().result;

    const [middle, leaf, reader] = ["middle", "leaf", "reader"].map((name) => requestsOf(name).map(folderOf)[0]);
    expect([leaf === middle, reader === middle]).toEqual([false, true]);
    expect(agents.slice(1)).toMatchObject([
      { status: "completed", files_changed: ["first", "second"] },
      { status: "completed", files_changed: ["second"] },
      { status: "completed", isolation: null, summary: expect.stringContaining("middle") },
    ]);
    expect(read(cwd, "second")).toBe("middle\n");
  });
});

describe("the user's repository", () => {
  test("keeps its HEAD, index and stash, and the edits made during the run", async () => {
    const editMeanwhile = () => {
      write(cwd, { shared: lines({ 15: "user" }), notes: "user" });
      return "Done.";
    };
    const edit = shell("sed 's/^line 1$/child/' shared > next && mv next shared && git commit -qam Mine");
    const { mapParts, cwd } = await repositoryScene({ child: [edit, editMeanwhile] }, { shared: lines(), staged: "1" });
    write(cwd, { staged: "stashed" });
    git(cwd, "stash");
    write(cwd, { staged: "2" });
    git(cwd, "add", "staged");
    const before = gitState(cwd);

    expect((await mapParts({ verify: "true" }).result).agents[1]?.files_changed).toEqual(["shared"]);
    expect([read(cwd, "shared"), read(cwd, "notes")]).toEqual([lines({ 1: "child", 15: "user" }), "user"]);
    expect(gitState(cwd)).toEqual(before);
  });

  test("is required: without one the command exits 2 before anything is spent", async () => {
    const { command, server } = await scene(() => "Done.", { files: { a: "" } });
    for (const args of [
      ["map", "do {item}", "--glob", "*", "--isolation", "worktree"],
      ["run", "lead", "--verify", "true"],
    ]) {
      expect(await command(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("needs a git repository") });
    }
    expect(server.requests).toEqual([]);
  });

  test("is required by a model's isolation too, and the model is told", async () => {
    const { run } = await scene(delegating(task("child", { isolation: "worktree" })));
    const { result, agents } = await run().result;
    expect([result, agents.length]).toEqual([expect.stringContaining("needs a git repository"), 1]);
  });
});

import { diff, resume, undo } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, read, write } from "../support/repository.js";
import { after, repositoryScene, shell } from "../support/repository-scene.js";
import { collect, latch, recordsOf, statuses, task, until } from "../support/scene.js";

/** Three files that must agree, as an export and its two callers must. */
const files = { a: "old\n", b: "old\n", c: "old\n" };
const AGREE = "cmp a b && cmp b c && ! test -e bad";
const renames = { a: [shell("echo new > a")], b: [shell("echo new > b")], c: [shell("echo new > c")] };
const contents = (cwd: string) => ["a", "b", "c"].map((name) => read(cwd, name)).join("");
const branches = (cwd: string) => git(cwd, "branch", "--list", "brood-*", "--format=%(refname:short)");
const [OLD, NEW] = ["old\nold\nold\n", "new\nnew\nnew\n"];

describe("changes that the check refuses one by one", () => {
  test.each([1, 16])("land together, with %i at work at once, and a bad one stays out", async (concurrency) => {
    fullOnly(concurrency === 1);
    const parts = { ...renames, bad: [shell("touch bad")], fine: [shell("touch fine")] };
    const { mapParts, cwd, options } = await repositoryScene(parts, files);
    const before = everyByte(cwd);
    const { result, of } = await collect(mapParts({ verify: AGREE, concurrency, mergeAttempts: 2 }));
    expect(statuses(result)).toEqual(["completed", "completed", "completed", "failed", "completed"]);
    expect(of("agent_end")).toHaveLength(5);
    expect(result.agents[1]).toMatchObject({ cause: null, files_changed: ["a"], isolation: { unmerged: null } });
    expect(recordsOf(result.agents[1]?.transcript_path).at(-1)).toMatchObject({ type: "end", status: "completed" });
    expect([contents(cwd), read(cwd, "bad")]).toEqual([NEW, undefined]);
    expect(branches(cwd)).toBe(result.agents[4]?.isolation?.unmerged?.branch);
    await undo(result.session_id, undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("point to --verify-at end when there are too many sets to try", async () => {
    fullOnly();
    const { command, cwd } = await repositoryScene(
      { ...renames, d: [shell("touch bad")], e: [shell("touch bad")], f: [shell("touch bad")] },
      { ...files, d: "", e: "", f: "" },
    );
    const args = ["--verify", AGREE, "--allow", "Bash", "--merge-attempts", "1", "--concurrency", "1"];
    const { stderr } = await command(["map", "do {item}", "--glob", "?", ...args]);
    expect(contents(cwd)).toBe(OLD);
    expect(stderr).toContain("If those 6 changes can pass only together, start the job again with --verify-at end");
    expect((await command(["map", "do {item}", "--glob", "d", ...args])).stderr).not.toContain("--verify-at");
  });

  test("are tried with one whose child answered the refusal by saying that it is blocked", async () => {
    fullOnly();
    const c = [...renames.c, "Done.", "<blocked>It needs the others.</blocked>"];
    const { mapParts, cwd } = await repositoryScene({ ...renames, c }, files);
    // Handed in at the same moment, the three would share a check and pass at once.
    const verify = `${AGREE} && test -n {item}`;
    expect([(await mapParts({ verify }).result).status, contents(cwd)]).toEqual(["completed", NEW]);
  });

  test("are reported to their parent as completed, with their answers as data", async () => {
    fullOnly();
    const answering = Object.entries(renames).map(([name, turns]) => [name, [...turns, '{"ok":true}']]);
    const calls = Object.keys(renames).map((name) => task(name, { output_schema: { type: "object" } }));
    const { runLead, cwd } = await repositoryScene({ ...Object.fromEntries(answering), lead: [{ calls }] }, files);
    const result = await runLead({ verify: AGREE, mergeAttempts: 1, concurrency: 1 }).result;
    expect(result.result?.match(/status="completed"/g)).toHaveLength(3);
    expect([result.agents[2]?.structured_output, contents(cwd)]).toEqual([{ ok: true }, NEW]);
  });

  test("are not sent back again once their child has left them as they were", async () => {
    const { mapParts, requestsOf } = await repositoryScene({ a: renames.a, idle: [] }, files);
    const { agents } = await mapParts({ verify: AGREE, mergeAttempts: 5 }).result;
    expect([agents[1]?.cause, requestsOf("a").length]).toEqual(["not_merged", 3]);
  });

  test("let the run pause when the siblings that they wait for are waiting for an answer", async () => {
    const asked = latch();
    const parts = { a: [after(() => asked.opened, shell("echo new > a"))], b: [shell("sed -i s/old/new/ b c")] };
    const { mapParts } = await repositoryScene(parts, files);
    const job = mapParts({ verify: AGREE, mergeAttempts: 1, ask: ["Bash(sed *)"], onAsk: "pause" });
    for await (const event of job) if (event.type === "question") asked.open();
    expect(await job.result).toMatchObject({ status: "paused", cause: "approval" });
  });

  test("outlast an interrupt while they wait, and are not paid for again", async () => {
    fullOnly();
    const [reached, release] = [latch(), latch()];
    const last = after(() => (reached.open(), release.opened), shell("echo new > c"));
    const { mapParts, cwd, options, requestsOf } = await repositoryScene({ ...renames, c: [last] }, files);
    const stopping = new AbortController();
    const job = mapParts({ verify: AGREE, mergeAttempts: 1, concurrency: 1, signal: stopping.signal });
    await reached.opened;
    await until(() => branches(cwd).split("\n").length === 2);
    stopping.abort();
    expect((await job.result).status).toBe("cancelled");
    release.open();
    expect((await resume("last", options).result).status).toBe("completed");
    expect([contents(cwd), requestsOf("a").length, branches(cwd)]).toEqual([NEW, 2, ""]);
  });
});

describe("--verify-at end", () => {
  const isRepair = ({ prompt }: { prompt: string }) => prompt.includes("cannot be merged yet");
  /** Repair children play `repairs`, one each. */
  const repairing = (parts: object, ...repairs: string[]) =>
    new Proxy(parts as Parameters<typeof repositoryScene>[0], {
      get: (known, name: string) =>
        isRepair({ prompt: name }) ? [() => shell(repairs.shift() ?? "true")] : known[name],
    });

  test("merges out of sight, checks once, and lands work that can be undone child by child", async () => {
    fullOnly();
    const log = tempFolder();
    const seen: string[] = [];
    const c = [() => (seen.push(contents(stage.cwd)), shell("cat a; echo new > c"))];
    const stage = await repositoryScene({ ...renames, c }, files);
    const verify = `cat a >> ${log}/checks; ${AGREE} && grep -q new a`;
    const result = await stage.mapParts({ verify, verifyAt: "end", concurrency: 1 }).result;
    expect(result).toMatchObject({ status: "completed", result: "3 items: 3 completed." });
    expect([seen, result.agents[3]?.summary]).toEqual([[OLD], "Done.\nnew"]);
    expect([read(log, "checks"), contents(stage.cwd)]).toEqual(["old\nnew\n", NEW]);
    expect(String(await diff("last", undefined, stage.options)).match(/^\+new/gm)).toHaveLength(3);
    await undo("last", "b", stage.options);
    expect(contents(stage.cwd)).toBe("new\nold\nnew\n");
  });

  test("leaves a child's part out of the diff, the summary and a later undo, once it is taken back", async () => {
    fullOnly();
    const parts = { a: [shell("echo new > a")], b: [shell("echo new > b")] };
    const { command, cwd, options } = await repositoryScene(parts, files);
    const args = ["map", "do {item}", "--glob", "{a,b}", "--verify", "true", "--verify-at", "end", "--allow", "Bash"];
    expect((await command(args)).stderr).toContain("#1 a: handed in 1 file for the last check");
    await undo("last", "b", options);
    write(cwd, { b: "mine\n" });
    expect(String(await diff("last", undefined, { ...options, nameOnly: true }))).toBe("a\n");
    expect((await command(["show", "last"])).stdout).toContain("from 1 child, 1 file: a\n");
    expect((await command(["undo", "last"])).stderr).toBe("Took back the work of 1 agent, in 1 file.\n");
    expect(contents(cwd)).toBe("old\nmine\nold\n");
  });

  test("gives the failure to repair children, round after round", async () => {
    fullOnly();
    const parts = repairing({ a: renames.a }, "echo new > b", "echo new > c");
    const { command, cwd, server } = await repositoryScene(parts, files);
    const args = ["map", "do {item}", "--glob", "a", "--verify", AGREE, "--verify-at", "end", "--allow", "Bash"];
    const { code, stderr } = await command(args);
    const prompts = server.requests.filter((request) => isRepair(request) && request.turn === 0);
    expect(prompts.map(({ prompt }) => /\w \w differ/.exec(prompt)?.[0])).toEqual(["a b differ", "b c differ"]);
    expect([code, contents(cwd)]).toEqual([0, NEW]);
    expect(stderr).toMatch(/Merged into your files, from 3 children, 3 files/);
  });

  test("leaves everything on one branch when repairs fail, and a resume tries again", async () => {
    fullOnly();
    const parts = repairing({ a: renames.a, b: renames.b }, "true", "echo new > c");
    const { command, cwd, options } = await repositoryScene(parts, files);
    const args = ["map", "do {item}", "--glob", "{a,b}", "--verify", AGREE, "--verify-at", "end", "--allow", "Bash"];
    const { code, stderr } = await command([...args, "--merge-attempts", "1"]);
    expect([code, contents(cwd)]).toEqual([1, OLD]);
    expect(git(cwd, "diff", "--name-only", "main", branches(cwd))).toBe("a\nb");
    expect(stderr).toMatch(/Nothing was merged[^]*on branch brood-\w+\/root[^]*brood resume/);
    expect((await resume("last", options).result).status).toBe("completed");
    expect([contents(cwd), branches(cwd)]).toEqual([NEW, ""]);
  });

  test("keeps what has gathered through an interrupt, and what the user changed meanwhile", async () => {
    fullOnly();
    const stopping = new AbortController();
    const release = latch();
    const c = [after(() => (stopping.abort(), release.opened), shell("echo new > c"))];
    const { mapParts, cwd, options } = await repositoryScene({ ...renames, c }, files);
    const first = await mapParts({ verify: AGREE, verifyAt: "end", concurrency: 1, signal: stopping.signal }).result;
    expect([first.status, contents(cwd)]).toEqual(["cancelled", OLD]);
    release.open();
    write(cwd, { mine: "kept" });
    await expect(resume("last", { ...options, verifyAt: "each" }).result).rejects.toThrow(/cannot change/);
    expect((await resume("last", options).result).status).toBe("completed");
    expect([contents(cwd), read(cwd, "mine")]).toEqual([NEW, "kept"]);
  });

  test("waits for the items that --limit left", async () => {
    fullOnly();
    const { command, cwd } = await repositoryScene(renames, files);
    const args = ["map", "do {item}", "--glob", "?", "--verify", AGREE, "--verify-at", "end", "--allow", "Bash"];
    expect((await command([...args, "--limit", "2"])).stderr).toMatch(/work of 2 children waits for the last check/);
    expect([contents(cwd), (await command(["resume"])).code, contents(cwd)]).toEqual([OLD, 0, NEW]);
  });

  test("covers a parent's own edits, its children's and a repair, and can land on a branch", async () => {
    fullOnly();
    const lead = [shell("echo new > a"), { calls: [task("b")] }, { calls: [call("Read", { file_path: "b" })] }];
    const stage = await repositoryScene(repairing({ lead, b: renames.b }, "echo new > c"), files);
    const result = await stage.runLead({ verify: AGREE, verifyAt: "end" }).result;
    expect([result.status, result.result, contents(stage.cwd)]).toEqual([
      "completed",
      expect.stringContaining("new"),
      NEW,
    ]);

    const other = await repositoryScene(renames, files);
    await other.mapParts({ verify: AGREE, verifyAt: "end", branch: "review" }).result;
    expect([git(other.cwd, "diff", "--name-only", "main", "review"), contents(other.cwd)]).toEqual(["a\nb\nc", OLD]);
  });

  test.each([
    [{}, /needs a check/],
    [{ verify: "cat {item}" }, /cannot name \{item\}/],
  ])("with %j is refused before anything is spent", async (more, message) => {
    const { mapParts, server } = await repositoryScene(renames, files);
    await expect(mapParts({ verifyAt: "end", ...more }).result).rejects.toThrow(message);
    expect(server.requests).toEqual([]);
  });
});

import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { undo } from "../../src/workspace/undo.js";
import { fullOnly } from "../support/extent.js";
import { everyByte, git, lines, read, write } from "../support/repository.js";
import { repository, runIn } from "./project.js";

type Process = ReturnType<ReturnType<typeof runIn>["start"]>;

/** Two children in conflict. `done` stands for the transcripts, which keep a resumed run from repeating itself. */
async function play({ isolation, edit, land }: Process, done: Set<string>) {
  const once = async (name: string, job: () => Promise<unknown>) => {
    if (!done.has(name)) await job();
    done.add(name);
  };
  await once("edit one", () => edit("one", { a: "one\n", log: "start\nadded\n" }));
  await once("edit two", () => edit("two", { a: "two\n" }));
  await once("end one", async () => {
    await edit("one");
    expect(await land("one")).toMatchObject({ kind: "merged", files: { length: 2 } });
    expect(await isolation.leave("one")).toEqual({});
  });
  await once("refuse two", async () => expect((await land("two")).kind).toBe("conflict"));
  expect(await isolation.leave("two")).toEqual({ kept: { branch: "brood-r1/two", files: ["a"] } });
}

const STEPS = ["entered", "entered", "writing", "written", "left", "writing", "written", "left"];

describe.each([undefined, "review"])("a kill, with the branch %s,", (branch) => {
  const steps = branch ? ["branched", ...STEPS] : STEPS;
  const deaths = steps.flatMap((kind, at) => {
    const moments = branch && kind !== "writing" ? (["before"] as const) : (["before", "after"] as const);
    return moments.map((when) => ({ when, kind, at }));
  });

  it.each(deaths)("$when step $at ($kind) loses nothing and lands nothing twice", async ({ when, kind, at }) => {
    fullOnly(kind !== "writing" || when === "before");
    const root = repository({ a: "0\n", log: "start\n" });
    const run = runIn(root, { branch });
    const done = new Set<string>();
    const dying = run.start((step) => (run.steps.length === at && step.kind === kind ? when : undefined));
    await expect(play(dying, done)).rejects.toThrow(/journal/);
    await dying.isolation.close();
    await play(run.start(), done);

    const show = (name: string) => (branch ? `${git(root, "show", `${branch}:${name}`)}\n` : read(root, name));
    expect([show("a"), show("log"), git(root, "show", "brood-r1/two:a")]).toEqual(["one\n", "start\nadded\n", "two"]);
    expect([run.options().state.landings.length, run.warnings]).toEqual([1, []]);
    expect(git(root, "rev-list", "--count", branch ?? "main")).toBe(branch ? "2" : "1");
  });
});

describe("a kill while files are being written", () => {
  it("is finished on resume, around what the user has edited since", async () => {
    const root = repository({ done: "0", old: lines(), merged: lines(), clashing: "0" });
    const run = runIn(root);
    const dying = run.start((step) => (step.kind === "writing" ? "after" : undefined));
    const copy = await dying.edit("a", { done: "1", new: lines(), merged: lines({ 1: "child" }), clashing: "1" });
    rmSync(join(copy, "old"));
    await expect(dying.land("a")).rejects.toThrow(/journal/);
    await dying.isolation.close();
    rmSync(join(root, "old"));
    write(root, { done: "1", ".brood-writing": "li", merged: lines({ 10: "mine" }), clashing: "mine" });

    expect(await run.start().land("a")).toMatchObject({ kind: "merged" });
    expect(Object.keys(everyByte(root))).toEqual(["clashing", "done", "merged", "new"]);
    expect([read(root, "merged"), read(root, "clashing")]).toEqual([lines({ 1: "child", 10: "mine" }), "mine"]);
    expect(run.warnings).toEqual([expect.stringContaining("changing them: clashing.")]);
  });

  it("is finished by the next undo, if it struck one", async () => {
    const root = repository({ a: "0" });
    const run = runIn(root);
    const { isolation, finish } = run.start();
    await finish("a", { a: "1" });
    await isolation.close();
    await expect(undo(run.options(() => "after"))).rejects.toThrow(/journal/);
    await undo(run.options());
    expect(read(root, "a")).toBe("0");
  });
});

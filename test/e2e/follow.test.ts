import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readRecords } from "../../src/transcript/jsonl.js";
import * as z from "zod";
import { jsonLines } from "../cli/reading.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { latch, recordsOf, scene, until } from "../support/scene.js";

const STREAM = ["--output-format", "stream-json"];

/** A map in another process, whose two children each wait to be let go. */
async function liveMap() {
  const replies = { a: latch(), b: latch() };
  const stage = await scene(({ item }) => replies[item as "a" | "b"].opened.then(() => `Report on ${item}.`));
  const host = stage.start(["map", "do {item}", "--items", "-", "--json"], { input: "a\nb" });
  await until(() => stage.server.requests.length === 2);
  async function follow(...args: string[]) {
    const follower = stage.start(["show", "last", "--follow", ...args]);
    await until(() => follower.output.stdout);
    return follower;
  }
  return { ...stage, replies, host, follow };
}

test("following the tree tells each change as it comes, and ends with the run", async () => {
  const { follow, replies } = await liveMap();
  const [text, stream] = await Promise.all([follow(), follow(...STREAM)]);
  replies.a.open();
  await until(() => text.output.stdout.includes("#1 a: completed, 1 turn"));
  replies.b.open();
  expect(await text.done).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/#2 b: completed.*2 children: 2 completed/s),
  });
  const rows = jsonLines((await stream.done).stdout).filter(({ item }) => item === "b");
  expect(rows.map(({ status }) => status)).toEqual(["running", "completed"]);
});

test("following a transcript gives each record once, and ends with that agent while the run goes on", async () => {
  fullOnly();
  const { follow, replies, host } = await liveMap();
  const [text, stream] = await Promise.all([follow("a"), follow("a", ...STREAM)]);
  replies.a.open();
  expect((await text.done).stdout).toMatch(/: running.*Report on a\..*: completed, 1 turn/s);
  const { stdout } = await stream.done;
  replies.b.open();
  expect(jsonLines(stdout)).toEqual(recordsOf(JSON.parse((await host.done).stdout).agents[1].transcript_path));
});

test("following ends when the process is killed, and nothing is then shown as running", async () => {
  fullOnly();
  const { follow, host, command } = await liveMap();
  const [tree, transcript] = await Promise.all([follow(), follow("b")]);
  host.child.kill("SIGKILL");
  expect((await tree.done).stdout).toMatch(/#2 b: paused.*ended without finishing it/s);
  expect((await transcript.done).stdout).toMatch(/: paused, .*\n$/);
  const [shown, listed] = await Promise.all([command(["show", "last", "--follow"]), command(["runs"])]);
  expect(shown.stdout + listed.stdout).not.toContain("running");
  expect(listed.stdout).toMatch(/killed, 2 left .* \$0\.00 \+ up to \$/);
});

test("a line that is half written waits for its other half", () => {
  const path = join(tempFolder({ log: '"one"\n"tw' }), "log");
  const options = { cursor: { offset: 0, lines: 0 }, isGrowing: true };
  const read = () => [...readRecords(path, z.string(), (message) => expect.fail(message), options)];
  expect(read()).toEqual(["one"]);
  appendFileSync(path, 'ö"\n');
  expect([read(), read()]).toEqual([["twö"], []]);
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { latch, recordsOf, scene, until } from "../support/scene.js";
import { terminal } from "./terminal.js";

/** A map in another process, which runs one child at a time and holds their replies back. */
async function liveMap() {
  const replies = latch();
  const stage = await scene(() => replies.opened.then(() => "done"));
  const host = stage.start(["map", "do {item}", "--items", "-", "--concurrency", "1", "--json"], { input: "a\nb" });
  await until(() => stage.server.requests.length === 1);
  return { ...stage, replies, host };
}

test("a message reaches one child, and a stop cancels another", async () => {
  const { command, replies, host } = await liveMap();
  expect((await command(["send", "last", "a", "-"], { input: "Mind the gap" })).stdout).toMatch(
    /^Sent to #1 a \(\w+\)/,
  );
  expect(JSON.parse((await command(["stop", "last", "2", "--json"])).stdout)).toMatchObject({
    agent_number: 2,
    label: "b",
    had_ended: false,
  });
  expect((await command(["stop", "last", "b"])).stdout).toMatch(/^#2 b \(\w+\) had ended already/);
  expect(await command(["send", "last", "c", "hi"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/It has root, 1 /),
  });
  replies.open();
  const [, first, second] = JSON.parse((await host.done).stdout).agents;
  expect(JSON.stringify(recordsOf(first.transcript_path))).toContain("Mind the gap");
  expect(second.status).toBe("cancelled");
  expect(await command(["send", "last", "a", "hi"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not live"),
  });
});

test("limits are shown, and changed by flags but not by variables", async () => {
  fullOnly();
  const { command, server } = await liveMap();
  const shown = await command(["limits", "last"], { env: { BROOD_CONCURRENCY: "9", BROOD_MAX_DEPTH: "bad" } });
  expect(shown.stdout).toMatch(/^--concurrency +1\n.*--max-rpm +none/s);
  expect((await command(["limits", "last", "--concurrency", "0"])).code).toBe(2);
  const changed = await command(["limits", "last", "--concurrency", "2", "--max-budget-usd", "$40", "--json"]);
  expect(JSON.parse(changed.stdout)).toMatchObject({ live: true, limits: { concurrency: 2, maxBudgetUsd: 40 } });
  await until(() => server.requests.length === 2);
});

test("a run that is stopped from another terminal exits 130, and can be resumed", async () => {
  fullOnly();
  const { command, replies, host } = await liveMap();
  expect((await command(["stop", "last"])).code).toBe(0);
  expect((await host.done).code).toBe(130);
  replies.open();
  expect((await command(["resume"])).code).toBe(0);
});

test("show counts the time of a request in flight, and stops counting at a kill, which it names", async () => {
  fullOnly();
  const { command, host } = await liveMap();
  const times = async (): Promise<number[]> => {
    const { duration_ms, agents } = JSON.parse((await command(["show", "last", "--json"])).stdout);
    return [duration_ms, agents[1].duration_ms, agents[2].duration_ms];
  };
  const [[run = 0, child = 0], later] = [await times(), await times()];
  expect([Number(later[0]) > run, Number(later[1]) > child, later[2]]).toEqual([true, true, 0]);

  host.child.kill("SIGKILL");
  await host.done;
  expect(await times()).toEqual(await times());
  expect((await command(["runs"])).stdout).toContain("killed, 2 left");
  expect(JSON.parse((await command(["runs", "--json"])).stdout)).toMatchObject([{ status: "paused", killed: true }]);
  expect((await command(["show", "last"])).stdout).toMatch(
    /root +killed .*Run \w+ killed: .*Continue with: brood resume/s,
  );
});

test("view serves until it is interrupted, and export writes a page", async () => {
  const { command, cwd, run, start } = await scene(() => "done");
  await run().result;
  const viewer = start(["view", "last", "--port", "0", "--json"]);
  await until(() => viewer.output.stdout.endsWith("\n"));
  expect((await fetch(JSON.parse(viewer.output.stdout).url)).status).toBe(200);
  viewer.child.kill("SIGINT");
  expect((await viewer.done).code).toBe(0);
  const { bytes } = JSON.parse((await command(["export", "last", "run.html", "--json"])).stdout);
  expect(readFileSync(join(cwd, "run.html"))).toHaveLength(bytes);
});

test("on a terminal, resume runs to its end for a map, or when told not to converse", async (context) => {
  fullOnly();
  const stage = await scene(() => "done");
  const [talk, batch] = await Promise.all([stage.run().result, stage.map({ items: ["a", "b"], limit: 1 }).result]);
  for (const args of [`resume ${talk.session_id} more --no-conversation`, `resume ${batch.session_id}`])
    expect(await terminal(context, stage, args).exitCode()).toBe(0);
});

test("on a terminal, flags with no command are those of a conversation, but for --help", async (context) => {
  fullOnly();
  const stage = await scene(() => "unused");
  await terminal(context, stage, "--concurrency 0").shows(/--concurrency .*from 1 to.*exit code 2/s);
  await terminal(context, stage, "--help").shows(/Commands:.*exit code 0/s);
  expect((await stage.command(["--concurrency", "2"])).stderr).toContain("unknown option");
});

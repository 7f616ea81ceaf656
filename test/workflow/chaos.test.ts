import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openRun } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly, rounds } from "../support/extent.js";
import { recordsOf, until } from "../support/scene.js";
import { seeded } from "../support/seeded.js";
import { scriptOf, workflowScene } from "./scene.js";

const KILLS = Number(process.env.CHAOS_KILLS ?? rounds({ quick: 3, full: 8 }));
const SEED = Number(process.env.CHAOS_SEED ?? 1);

// Every prompt, and every effect, names the results that came before it, in the order in which they came.
const SCRIPT = scriptOf(`
let trail = 0;
const prompts = [];
const note = (word) => { for (const letter of word) trail = (trail * 31 + letter.charCodeAt(0)) % 1000003; };
await parallel(["a", "b", "c", "d"].map((lane) => async () => {
  for (let step = 0; ; step++) {
    const prompt = lane + step + "-" + trail + "-" + budget.spent();
    prompts.push(prompt);
    const answer = await agent(prompt);
    note(answer);
    if (step % 2 === 0) note("code " + (await sh("echo sh-" + prompt + " >> effects")).code);
    if (step % 3 === 0) await new Promise((resolve) => setTimeout(resolve, 5)).then(() => note("timer" + lane));
    if (answer.startsWith("last")) return;
  }
}));
return prompts;`);

test(`a workflow whose prompts depend on the order of results survives ${KILLS} kills (seed ${SEED})`, {
  timeout: 60_000 + KILLS * 5000,
}, async () => {
  fullOnly();
  const random = seeded(SEED);
  let kills = 0;
  const onDisk = new Set<string>();
  const askedAgain: string[] = [];
  const stage = await workflowScene(
    ({ prompt, turn }) => {
      if (onDisk.has(`${prompt} ${turn}`)) askedAgain.push(prompt);
      if (random(12) === 0) return { error: { status: 529 } };
      const effect = call("Bash", { command: `echo agent-${prompt} >> effects` });
      return turn === 0
        ? { calls: [effect], streamMs: random(30) }
        : { text: `${kills === KILLS ? "last" : "more"} ${prompt}`, streamMs: random(30) };
    },
    { files: { "job.js": SCRIPT } },
  );
  const flags = [
    "--allow",
    "Bash",
    "--retry-delay",
    "0.002",
    "--max-agents",
    "100000",
    "--max-budget-usd",
    "100000",
    "--json",
  ];
  const go = () => stage.start(["workflow", "job.js", "--name", "chaos", ...flags]);
  const read = new Set<string>();
  for (; kills < KILLS; kills++) {
    const before = stage.server.requests.length;
    const { child, done } = go();
    // Some kills come while it starts or replays, and the rest while agents work.
    if (kills > 0 && random(4) === 0) await sleep(random(400));
    else await until(() => stage.server.requests.length > before + (kills % 9));
    await sleep(random(40));
    child.kill("SIGKILL");
    await done;
    const run = await openRun("chaos", stage.options);
    for (const { id, status, description } of run.result.agents.slice(1).filter((agent) => !read.has(agent.id))) {
      [...run.transcript(id)]
        .filter(({ type }) => type === "reply")
        .forEach((_reply, turn) => onDisk.add(`${description} ${turn}`));
      if (status === "completed") read.add(id);
    }
  }

  const { code, stdout, stderr } = await go().done;
  expect(code, stderr).toBe(0);
  const result = JSON.parse(stdout);
  // A replay that took another way would have started agents that the last one did not ask for.
  expect(
    result.agents
      .slice(1)
      .map(({ description }: { description: string }) => description)
      .sort(),
  ).toEqual(result.structured_output.toSorted());
  expect(askedAgain).toEqual([]);
  const effects = readFileSync(join(stage.cwd, "effects"), "utf8").trim().split("\n");
  expect(effects).toEqual([...new Set(effects)]);
  expect(effects.length).toBeGreaterThan(KILLS / 2);
  expect(
    recordsOf(join(stage.home, "runs", result.session_id, "run.jsonl")).filter(({ type }) => type === "workflow_pass"),
  ).toHaveLength(1);
});

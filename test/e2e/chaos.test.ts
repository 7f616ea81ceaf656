import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openRun } from "brood";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { rounds } from "../support/extent.js";
import { isAlive } from "../support/processes.js";
import { scene, statuses, task, until } from "../support/scene.js";
import { seeded } from "../support/seeded.js";

const KILLS = Number(process.env.CHAOS_KILLS ?? rounds({ quick: 4, full: 12 }));
const SEED = Number(process.env.CHAOS_SEED ?? 1);
const FAULTS: ScriptedReply[] = [
  { error: { status: 529 } },
  { error: { status: 500 } },
  { error: { status: 429, headers: { "retry-after-ms": "30" } } },
  ...(["reset", "drop", "close", "overloaded", "stall"] as const).map((fault) => ({ text: "lost words", fault })),
];

const nameOf = ({ prompt, item }: ScriptedRequest) => item ?? prompt;
const lastStepIn = (text: string) => Math.max(0, ...[...text.matchAll(/STEP (\d+)/g)].map(([, step]) => Number(step)));

test(`a nested job of 50 children survives ${KILLS} kills and a faulty server (seed ${SEED})`, {
  timeout: 60_000 + KILLS * 5000,
}, async () => {
  const random = seeded(SEED);
  let kills = 0;
  // Leaves end one after another as the kills go on, and the last only when they are over.
  const endsAfter = (name: string) => ((Number(/\d+/.exec(name)?.[0]) * 4 + Number(name.at(-1)) + 1) * KILLS) / 40;
  const onDisk = new Set<string>();
  const askedAgain: string[] = [];
  const asked: { reply: string; life: number; index: number; name: string }[] = [];

  function script(request: ScriptedRequest): ScriptedReply {
    if (random(10) === 0) return FAULTS[random(FAULTS.length)] as ScriptedReply;
    if (request.toolNames.length === 0) return `It got as far as STEP ${lastStepIn(request.prompt)}.`;
    const name = nameOf(request);
    const step = lastStepIn(request.text) + 1;
    const reply = `${name} STEP ${step}`;
    if (onDisk.has(reply)) askedAgain.push(reply);
    asked.push({ reply, life: kills, index: request.index, name });
    const say = (calls: { name: string; input: Record<string, unknown> }[], more = "") => ({
      thinking: "hm",
      text: `${reply}.${more}`,
      calls,
      streamMs: random(20),
    });
    const effect = call("Bash", {
      command: `echo '${reply}' >> effects${step % 3 ? "" : "; sleep 300 >/dev/null 2>&1 & echo $! >> pids"}`,
    });

    if (name === "lead" && step === 1)
      return say(
        Array.from({ length: 10 }, (_, index) => task(`middle${index}`, { run_in_background: index % 2 === 0 })),
      );
    if (name.startsWith("middle") && step === 1) {
      const items = [0, 1, 2, 3].map((leaf) => `leaf${name.slice(6)}-${leaf}`);
      return say([effect, task("work on {item}", { items, run_in_background: name < "middle3" })]);
    }
    if (name.startsWith("leaf") && (step < 3 || kills < endsAfter(name)))
      return say([effect, call("Read", { file_path: "page" })], " A note.".repeat(300));
    // A report must not give a parent the step of its child.
    return { text: name === "lead" ? reply : `${name} has ended.`, streamMs: random(20) };
  }

  const { start, server, options, cwd } = await scene(script, {
    files: { page: "some words on a page\n".repeat(200), effects: "", pids: "" },
  });
  const flags =
    "--allow Bash --concurrency 6 --context-window 14000 --max-budget-usd 10000 --max-turns 5000 --retry-delay 0.01 --stall-timeout 2".split(
      " ",
    );
  const recorded = async () => {
    const stored = await openRun("last", options);
    return stored.result.agents.flatMap(({ id }) => [...stored.transcript(id)]);
  };
  const repliesIn = (records: Awaited<ReturnType<typeof recorded>>) =>
    records.flatMap((record) =>
      record.type === "reply"
        ? (/\S+ STEP \d+/.exec(JSON.stringify(record.content).replaceAll('"', " "))?.[0] ?? [])
        : [],
    );

  for (; kills < KILLS; kills++) {
    const { child, done } = start(kills === 0 ? ["run", "lead", ...flags] : ["resume"]);
    const target = server.requests.length + 1 + random(14);
    // One kill in five falls in the start-up, while the run is being taken over.
    if (kills > 0 && random(5) === 0) await sleep(random(400));
    else await until(() => server.requests.length >= target || child.exitCode !== null).then(() => sleep(random(30)));
    expect(child.kill("SIGKILL")).toBe(true);
    await done;
    for (const reply of repliesIn(await recorded())) onDisk.add(reply);
  }
  const { code, stdout } = await start(["resume", "--json"]).done;
  const result = JSON.parse(stdout);
  const records = await recorded();

  expect(code).toBe(0);
  expect(statuses(result)).toEqual(Array(50).fill("completed"));
  expect(server.tooLong).toEqual([]);
  expect(askedAgain).toEqual([]);
  expect(new Set(repliesIn(records)).size).toBe(repliesIn(records).length);
  const heard = JSON.stringify(records.filter(({ type }) => type === "tool_result" || type === "user"));
  for (const { item, description } of result.agents.slice(1))
    expect(heard.split(`${item ?? description} has ended.`)).toHaveLength(2);

  const effects = readFileSync(join(cwd, "effects"), "utf8").trim().split("\n");
  expect(new Set(effects).size).toBe(effects.length);
  const results = records.flatMap((record) =>
    record.type === "tool_result" && record.name === "Bash" ? record.content : [],
  );
  const interrupted = results.filter(({ is_error }) => is_error).length;
  expect(effects.length).toBeGreaterThanOrEqual(results.length - interrupted);

  // A reply that the server had sent can be lost only on its way: as its agent's last request before a kill.
  const whole = asked.filter(({ index }) => server.requests[index]?.finished);
  const lostOnTheWay = whole.filter(
    (first) =>
      first.name.startsWith("leaf") && whole.some((again) => again.reply === first.reply && again.index > first.index),
  );
  const withNoKill = lostOnTheWay.filter((lost) =>
    asked.some(({ name, life, index }) => name === lost.name && life === lost.life && index > lost.index),
  );
  // Or the server stood still until the agent gave up on it, and each such time is on record.
  const stored = await openRun("last", options);
  for (const name of new Set(withNoKill.map((lost) => lost.name))) {
    const stalls = [...stored.transcript(name)].filter((record) => record.type === "retry" && record.fault === "stall");
    expect(withNoKill.filter((lost) => lost.name === name).slice(stalls.length)).toEqual([]);
  }
  expect(result.total_cost_usd).toBeLessThanOrEqual(server.totals().costUsd);
  expect(result.total_cost_usd + result.unconfirmed_usd).toBeGreaterThanOrEqual(server.totals().costUsd);

  const pids = readFileSync(join(cwd, "pids"), "utf8").trim().split("\n").map(Number);
  await until(() => !pids.some(isAlive));
  const compactions = records.filter(({ type }) => type === "compaction").length;
  console.log({
    kills,
    requests: server.requests.length,
    effects: effects.length,
    interrupted,
    compactions,
    lostOnTheWay: lostOnTheWay.length,
    backgroundProcesses: pids.length,
  });
});

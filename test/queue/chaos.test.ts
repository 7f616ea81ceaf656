import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { listWorkers, type RunResult } from "brood";
import type { ScriptedRequest } from "brood/testing";
import { expect, onTestFinished, test } from "vitest";
import { QueueServer as Connection } from "../../src/worker/queue/server.js";
import { fullOnly } from "../support/extent.js";
import { commitAll, git, read } from "../support/repository.js";
import { recordsOf, scene, statuses, until } from "../support/scene.js";
import { seeded } from "../support/seeded.js";
import { ChaosJob, nameOf } from "./chaos-job.js";
import { describeQueue, type QueueKind, type QueueServer, workerProcess } from "./fleet.js";

const CHILDREN = Number(process.env.CHAOS_CHILDREN ?? 24);
const SEED = Number(process.env.CHAOS_SEED ?? 1);
const KINDS: QueueKind[] = process.env.CHAOS_CHILDREN ? ["redis", "postgres"] : ["redis"];
/** Each round has every fault once. */
const ROUNDS = Math.ceil(CHILDREN / 50);
const LEASE_MS = 2000;
const OUTPUT_TOKENS = 1024;
/** Less than the output of a turn costs, so the first budget cannot cover the job. */
const USD_A_TURN = 0.009;
const LEASE = `--queue-lease ${LEASE_MS / 1000}`;
const WORKER_FLAGS = `${LEASE} --concurrency 3 --allow Bash`.split(" ");
const RUN_FLAGS =
  `${LEASE} --concurrency 10 --allow Bash --permission-mode acceptEdits --merge-attempts 100 --max-output-tokens ${OUTPUT_TOKENS}`.split(
    " ",
  );

type Worker = Awaited<ReturnType<typeof workerProcess>>;
type Fault = (worker: Worker) => Promise<unknown>;

/** Each reply bears the number of its request, and so can be traced through transcripts and later requests. */
const markOf = ({ index }: ScriptedRequest) => `(request ${index})`;
const folderOf = ({ text }: ScriptedRequest) => [...text.matchAll(/orking folder(?::| is now) (\S+)/g)].at(-1)?.[1];

/** The command lines of the processes that have `mark` in their environment. */
function processesWith(mark: string): string[] {
  const all = execFileSync("ps", ["axeww", "-o", "command="], { encoding: "utf8", maxBuffer: 2 ** 28 });
  return all.split("\n").filter((line) => line.includes(mark));
}

/** The jobs and messages in the queue, and the processes that it knows besides workers. */
async function leftInQueue(connection: Connection, queue: ReturnType<Connection["queue"]>, workerIds: string[]) {
  const nodes = await connection.relay.getNodes();
  return {
    jobs: Object.values(await queue.getJobCounts()).reduce((sum, count) => sum + count),
    messages: nodes.reduce((sum, { backlog }) => sum + backlog, 0),
    strangers: nodes.filter(({ id }) => id !== connection.relay.nodeId && !workerIds.includes(id)).length,
  };
}

async function chaos(queue: QueueServer): Promise<void> {
  const random = seeded(SEED);
  const job = new ChaosJob(CHILDREN);
  const stage = await scene(script, { files: job.files });
  const { server, cwd, home } = stage;
  commitAll(cwd);
  const env = { CHAOS_MARK: cwd, BROOD_QUEUE: queue.url };
  const newWorker = () => workerProcess(stage, queue.url, WORKER_FLAGS, env);
  const workers = await Promise.all([newWorker(), newWorker(), newWorker(), newWorker()]);
  let coordinator: ReturnType<typeof stage.start>;
  let frozen: Worker | undefined;
  /** Replies that a worker could read only after its lease had run out. */
  const late: string[] = [];
  /** A worker that wakes may still use the one permit that an agent was given before. */
  const mayAskLate = new Set<string>();

  const killWorker: Fault = async (worker) => {
    worker.child.kill("SIGKILL");
    workers[workers.indexOf(worker)] = await newWorker();
  };
  const freezeWorker: Fault = async (worker) => {
    frozen = worker;
    worker.child.kill("SIGSTOP");
    await sleep(LEASE_MS * 1.5);
    for (const request of server.requests)
      if (workerOf(request) === worker) mayAskLate.add(`${worker.home} ${nameOf(request)}`);
    worker.child.kill("SIGCONT");
    frozen = undefined;
  };
  const restartQueue: Fault = async () => {
    await queue.crash();
    // Some outages are longer than the lease.
    await sleep(random(LEASE_MS * (ROUNDS > 1 ? 1.5 : 0.25)));
    await queue.start();
  };
  const killCoordinator: Fault = async () => {
    await sleep(random(100));
    coordinator.child.kill("SIGKILL");
  };
  const round = [killWorker, killWorker, freezeWorker, restartQueue, killCoordinator];
  const faults = Array.from({ length: ROUNDS * round.length }, (_, index) => ({
    strike: round[index % round.length] as Fault,
    at: 0.1 + random(700) / 1000,
  })).sort((a, b) => a.at - b.at);
  let striking: Promise<unknown> | undefined;
  let hasOrphanedProcess = false;
  const strike = (fault: Fault, worker: Worker) => {
    striking = fault(worker).finally(() => (striking = undefined));
  };

  const asked = new Map<string, string[]>();
  const askedAgain: string[] = [];
  const workerOf = (request: ScriptedRequest) => workers.find((each) => folderOf(request)?.startsWith(each.home));
  const transcripts = () => {
    const folder = join(home, "runs", readdirSync(join(home, "runs"))[0] as string, "agents");
    return readdirSync(folder).map((name) => join(folder, name));
  };
  const isOnRecord = (mark: string) => transcripts().some((path) => readFileSync(path, "utf8").includes(mark));

  async function script(request: ScriptedRequest) {
    const worker = workerOf(request);
    const turn = `${nameOf(request)}, turn ${request.turn}`;
    const earlier = asked.get(turn) ?? [];
    const isExcused = mayAskLate.delete(`${worker?.home} ${nameOf(request)}`);
    if (!isExcused && earlier.some(isOnRecord)) askedAgain.push(turn);
    asked.set(turn, [...earlier, markOf(request)]);

    if (!hasOrphanedProcess) {
      // The first fault is not left to chance: it kills a worker whose child has a process in the background.
      if (!striking && worker && job.hasJustLeftProcess(request))
        strike(async () => {
          await until(() => processesWith(worker.home).some((line) => line.startsWith("sleep 300")));
          await killWorker(worker);
          hasOrphanedProcess = true;
        }, worker);
      await striking;
    } else if (job.progress >= (faults[0]?.at ?? Infinity)) {
      // Faults come one at a time, and the job must not outrun them.
      if (!striking && worker) strike(faults.shift()?.strike as Fault, worker);
      else await striking;
    }
    if (frozen && worker === frozen) late.push(markOf(request));
    const { text, calls } = job.reply(request);
    return { text: `${text} ${markOf(request)}`, calls, outputTokens: OUTPUT_TOKENS - 1, streamMs: random(40) };
  }

  let budget = job.turns * USD_A_TURN;
  let pauses = 0;
  let result: RunResult | undefined;
  for (let life = 0; result?.status !== "completed"; life++) {
    const command = life === 0 ? ["map", "Work on {item}", "--items", "-", ...RUN_FLAGS] : ["resume"];
    const input = life === 0 ? job.items.join("\n") : "";
    coordinator = stage.start([...command, "--max-budget-usd", String(budget), "--json"], { env, input });
    const { code, stdout, stderr } = await coordinator.done;
    expect(server.totals().costUsd).toBeLessThanOrEqual(budget);
    await striking;
    if (code === null || /The queue at .* cannot be used/.test(stdout + stderr)) continue;
    result = JSON.parse(stdout) as RunResult;
    if (code === 0) break;
    expect(result.errors?.[0], stderr.slice(-3000)).toMatch(/reached its budget/);
    pauses++;
    budget *= 1.5;
  }
  const billed = server.totals().costUsd;
  const { total_cost_usd: cost, unconfirmed_usd: unconfirmed } = result;
  const requests = server.requests.length;
  console.log({ seed: SEED, requests, ...job.counts, late: late.length, pauses, budget, billed, cost, unconfirmed });

  expect(faults).toEqual([]);
  expect(statuses(result)).toEqual(Array(CHILDREN).fill("completed"));
  expect(job.failures).toEqual([]);
  const files = git(cwd, "ls-files", "--cached", "--others").split("\n");
  expect(Object.fromEntries(files.map((file) => [file, read(cwd, file)?.split("\n").sort()]))).toEqual(job.expected);

  expect(pauses).toBeGreaterThan(0);
  expect(cost).toBeLessThanOrEqual(billed);
  expect(billed).toBeLessThanOrEqual((cost ?? 0) + unconfirmed);
  expect(askedAgain).toEqual([]);

  expect(late.length).toBeGreaterThanOrEqual(ROUNDS);
  expect(late.filter(isOnRecord)).toEqual([]);
  expect(late.filter((mark) => server.requests.some(({ body }) => JSON.stringify(body).includes(mark)))).toEqual([]);

  for (const path of transcripts()) {
    const numbers = recordsOf(path).map(({ n }) => n);
    expect(numbers, path).toEqual(numbers.map((_, index) => index + 1));
  }

  const connection = await Connection.connect(queue.url, LEASE_MS / 1000, () => undefined);
  onTestFinished(() => connection.close());
  const jobs = connection.queue();
  const left = async () => {
    const idle = (await listWorkers({ queue: queue.url, home })).filter(({ runs }) => runs.length === 0);
    const ids = idle.map(({ id }) => id);
    const processes = processesWith(cwd).filter((line) => !line.includes("cli.js worker"));
    return { idleWorkers: idle.length, processes, ...(await leftInQueue(connection, jobs, ids)) };
  };
  await expect
    .poll(left, { timeout: 30_000, interval: 200 })
    .toEqual({ idleWorkers: 4, processes: [], jobs: 0, messages: 0, strangers: 0 });
  expect(hasOrphanedProcess).toBe(true);
  for (const { child } of workers) child.kill("SIGTERM");
  expect(await Promise.all(workers.map(({ done }) => done))).toEqual([0, 0, 0, 0]);
  await until(() => processesWith(cwd).length === 0);
}

for (const kind of KINDS)
  describeQueue(kind, "chaos", (queue) => {
    test(`${CHILDREN} children outlast the loss of workers, the queue and the coordinator (seed ${SEED})`, {
      timeout: 120_000 + CHILDREN * 4000,
    }, () => {
      // faults.test.ts has each of these faults by itself.
      fullOnly();
      return chaos(queue());
    });
  });

import { spawn } from "node:child_process";
import { type AddressInfo, connect, createServer } from "node:net";
import { startWorker, type WorkerOptions } from "brood";
import { afterAll, beforeEach, describe, onTestFinished } from "vitest";
import { ChannelHub } from "../../src/worker/queue/channel-hub.js";
import { QueueServer as Connection } from "../../src/worker/queue/server.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { isInstalled, startQueueServer } from "../support/queue-servers.js";
import { CLI, type scene, until } from "../support/scene.js";

export type QueueKind = "redis" | "postgres";
export type QueueServer = Awaited<ReturnType<typeof startQueueServer>>;
type Stage = Pick<Awaited<ReturnType<typeof scene>>, "server">;

/**
 * A suite with a real server of its own. Without that program it is skipped, and says so. On PostgreSQL it is as a rule
 * left to the full form.
 */
export function describeQueue(
  kind: QueueKind,
  title: string,
  body: (server: () => QueueServer) => void,
  { isFullOnly = kind === "postgres" } = {},
): void {
  if (!isInstalled(kind)) process.stderr.write(`Skipped "${title}" on ${kind}: no such server is installed.\n`);
  describe.skipIf(!isInstalled(kind))(`${title}, on ${kind}`, () => {
    let server: QueueServer;
    // Not before all tests, so that none is started for a suite that is left out.
    beforeEach(async () => {
      fullOnly(isFullOnly);
      server ??= await startQueueServer(kind);
    });
    afterAll(() => server?.close());
    body(() => server);
  });
}

/** A worker in this process, with a home of its own, for one test. */
export async function workerOf({ server }: Stage, queue: string, options: WorkerOptions = {}) {
  const home = options.home ?? tempFolder();
  const log: string[] = [];
  const onLog = (_level: string, message: string) => void log.push(message);
  const worker = await startWorker({ queue, home, apiKey: server.apiKey, baseURL: server.url, onLog, ...options });
  onTestFinished(() => worker.stop());
  return Object.assign(worker, { home, log });
}

/** The built command as a worker, with nothing of this process's environment but its PATH. */
export async function workerProcess({ server }: Stage, queue: string, flags: string[] = [], env = {}) {
  const home = tempFolder();
  const child = spawn(process.execPath, [CLI, "worker", "--queue", queue, ...flags], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, ...server.env, ...env },
  });
  const output = { stderr: "" };
  child.stderr.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
  const done = new Promise<number | null>((resolve) => child.on("close", resolve));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await done;
  });
  await until(() => output.stderr.includes("is ready") || child.exitCode !== null);
  return { child, output, done, home };
}

/** Moves this thread's wall clock on for the rest of the test, which ends a lease too long for a stall to end it. */
export function passTime(seconds: number): void {
  const { now } = Date;
  Date.now = () => now() + seconds * 1000;
  onTestFinished(() => void (Date.now = now));
}

/** The test's own connection to the queue, with which it plays a run or a worker that is not quite right. */
export async function joinQueue(url: string) {
  const server = await Connection.connect(url, 30, () => undefined);
  const hub = new ChannelHub(server, () => undefined);
  onTestFinished(() => server.close(hub.close("")));
  return { server, hub, queue: server.queue(), node: server.relay.nodeId };
}

/** Stands before the queue server, and keeps all that is sent to it. */
export async function tap(url: string) {
  const heard: Buffer[] = [];
  const relay = createServer((client) => {
    const upstream = connect(Number(new URL(url).port), "127.0.0.1");
    client
      .on("data", (bytes: Buffer) => heard.push(bytes))
      .pipe(upstream)
      .pipe(client);
    for (const socket of [client, upstream]) socket.on("error", () => undefined);
  });
  await new Promise<void>((resolve) => relay.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void relay.close());
  return {
    url: `redis://127.0.0.1:${(relay.address() as AddressInfo).port}`,
    text: () => Buffer.concat(heard).toString(),
    bytes: () => Buffer.concat(heard).length,
  };
}

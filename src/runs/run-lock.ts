import { chmodSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { nanoid } from "nanoid";
import { attempt, codeOf, messageOf, UsageError } from "../base/errors.js";
import { startLimit } from "../base/time-limit.js";
import type { Warn } from "../transcript/jsonl.js";
import { RunJournal, replayRun } from "../transcript/run-journal.js";

// A run's holder listens on a socket, and `lock.N` in the run's folder links to it. The kernel closes the socket however
// the holder dies, so there is no process id to mistake and no staleness to wait out. Whoever takes the run over makes
// `lock.N+1`, which only one process can.

const HOLDER_TIMEOUT_MS = 30_000;
const SOCKET_NAME = /^brood-[\w-]+\.sock$/;

function newestLock(dir: string): { generation: number; socket: string | undefined } {
  const generation = Math.max(0, ...readdirSync(dir).map((name) => Number(/^lock\.(\d+)$/.exec(name)?.[1] ?? 0)));
  return { generation, socket: attempt(() => readlinkSync(join(dir, `lock.${generation}`))) };
}

function answers(socket: string | undefined): Promise<boolean> {
  if (!socket) return Promise.resolve(false);
  return new Promise((resolve) => {
    const probe = connect(socket, () => {
      probe.destroy();
      resolve(true);
    });
    probe.on("error", (error) => resolve(codeOf(error) === "EAGAIN"));
  });
}

export function isRunLive(dir: string): Promise<boolean> {
  return answers(newestLock(dir).socket);
}

export interface RunLock {
  /** Answers what other processes ask. What it throws is their error. */
  serve: ((request: unknown) => unknown) | undefined;
  release(): void;
}

async function readJson(socket: Socket): Promise<unknown> {
  let received = "";
  for await (const chunk of socket.setEncoding("utf8").iterator({ destroyOnReturn: false })) received += chunk;
  return JSON.parse(received);
}

async function respond(socket: Socket, lock: RunLock): Promise<void> {
  socket.on("error", () => undefined).unref();
  try {
    const request = await readJson(socket);
    if (!lock.serve) throw new Error("The run is starting or ending. Try again in a moment.");
    socket.end(JSON.stringify({ value: await lock.serve(request) }));
  } catch (error) {
    socket.end(JSON.stringify({ error: messageOf(error) }));
  }
}

/** Puts a request to the process that holds the run. Nothing if none does. */
export async function askHolder(dir: string, request: unknown): Promise<unknown> {
  const { socket: path } = newestLock(dir);
  if (!path || !(await answers(path))) return undefined;
  const socket = connect(path);
  const limit = startLimit(HOLDER_TIMEOUT_MS, () => socket.destroy(new Error("it does not answer")));
  socket.once("close", () => limit.clear());
  const reply = (await readJson(socket.end(JSON.stringify(request))).catch((error: unknown) => ({
    error: `Could not reach the process that holds the run: ${messageOf(error)}`,
  }))) as { value?: unknown; error?: string };
  if (reply.error !== undefined) throw new UsageError(reply.error);
  return reply.value;
}

/** Takes the run for this process. */
export async function lockRun(dir: string, name = basename(dir)): Promise<RunLock> {
  const held = new UsageError(`Run ${name} is live in another process. Wait for it to end, or stop it there.`);
  const previous = newestLock(dir);
  if (await answers(previous.socket)) throw held;

  // A socket's path holds about a hundred bytes, which the run's own folder may well exceed.
  const socket = join(tmpdir(), `brood-${nanoid(10)}.sock`);
  const server = createServer({ allowHalfOpen: true }, (client) => void respond(client, lock)).unref();
  const lock: RunLock = { serve: undefined, release: () => void server.close() };
  await new Promise<void>((resolve, reject) => {
    server.on("error", (error) =>
      reject(new UsageError(`Could not make a socket in ${tmpdir()} (TMPDIR): ${messageOf(error)}`)),
    );
    server.listen(socket, resolve);
  });
  try {
    // Whoever can connect can approve calls.
    chmodSync(socket, 0o600);
    symlinkSync(socket, join(dir, `lock.${previous.generation + 1}`));
  } catch (error) {
    server.close();
    throw codeOf(error) === "EEXIST" ? held : error;
  }
  if (previous.socket && SOCKET_NAME.test(basename(previous.socket))) rmSync(previous.socket, { force: true });
  return lock;
}

/** Holds a run that is not at work for as long as `change` takes. */
export async function withRun<Result>(
  dir: string,
  warn: Warn,
  change: (journal: RunJournal) => Result | Promise<Result>,
): Promise<Result> {
  const lock = await lockRun(dir);
  let journal: RunJournal | undefined;
  try {
    journal = new RunJournal(dir, replayRun(dir, warn));
    return await change(journal);
  } finally {
    journal?.close();
    lock.release();
  }
}

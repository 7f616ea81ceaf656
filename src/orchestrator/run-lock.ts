import { readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { nanoid } from "nanoid";
import { codeOf, messageOf, UsageError } from "../base/errors.js";

// A run's holder listens on a socket, and `lock.N` in the run's folder links to it. The kernel closes the socket however
// the holder dies, so there is no process id to mistake and no staleness to wait out. Whoever takes the run over makes
// `lock.N+1`, which only one process can.

const SOCKET_NAME = /^brood-[\w-]+\.sock$/;

function newestLock(dir: string): { generation: number; socket: string | undefined } {
  const generation = Math.max(0, ...readdirSync(dir).map((name) => Number(/^lock\.(\d+)$/.exec(name)?.[1] ?? 0)));
  try {
    return { generation, socket: readlinkSync(join(dir, `lock.${generation}`)) };
  } catch {
    return { generation, socket: undefined };
  }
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

/** Takes the run for this process, and returns the function that lets it go. */
export async function lockRun(dir: string): Promise<() => void> {
  const held = new UsageError(`Run ${basename(dir)} is live in another process. Wait for it to end, or stop it there.`);
  const previous = newestLock(dir);
  if (await answers(previous.socket)) throw held;

  // A socket's path holds about a hundred bytes, which the run's own folder may well exceed.
  const socket = join(tmpdir(), `brood-${nanoid(10)}.sock`);
  const server = createServer((probe) => probe.destroy()).unref();
  await new Promise<void>((resolve, reject) => {
    server.on("error", (error) =>
      reject(new UsageError(`Could not make a socket in ${tmpdir()} (TMPDIR): ${messageOf(error)}`)),
    );
    server.listen(socket, resolve);
  });
  try {
    symlinkSync(socket, join(dir, `lock.${previous.generation + 1}`));
  } catch (error) {
    server.close();
    throw codeOf(error) === "EEXIST" ? held : error;
  }
  if (previous.socket && SOCKET_NAME.test(basename(previous.socket))) rmSync(previous.socket, { force: true });
  return () => void server.close();
}

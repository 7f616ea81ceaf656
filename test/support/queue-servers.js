// Real queue servers on loopback, for tests and benchmarks. Each is a child process with a folder of its own.
import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";
/** PostgreSQL refuses to run as root. */
const NOBODY = 65_534;
/** Below the ports that the system hands out, so that no other socket is given one while it lies unused. */
const PORTS = { first: 20_000, count: 12_000 };
let portsTried = randomInt(PORTS.count);

function find(program, more = []) {
  return [...(process.env.PATH ?? "").split(delimiter), ...more].map((dir) => join(dir, program)).find(existsSync);
}

const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
const PROGRAMS = {
  redis: find("redis-server") ?? find("valkey-server"),
  postgres: find(
    "initdb",
    versions.map((version) => join(DEBIAN_POSTGRES, version, "bin")),
  ),
};

/** @param {"redis" | "postgres"} kind */
export const isInstalled = (kind) => PROGRAMS[kind] !== undefined;

export async function freePort() {
  const port = PORTS.first + (portsTried++ % PORTS.count);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return freePort();
    throw error;
  }
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Resolves once the program has printed `ready`. */
function launch(program, args, options, ready) {
  const child = spawn(program, args, { ...options, env: { PATH: process.env.PATH, LC_ALL: "C" } });
  return new Promise((resolve, reject) => {
    let output = "";
    const onOutput = (chunk) => {
      output = (output + chunk).slice(-2000);
      if (ready.test(output)) resolve(child);
    };
    child.stdout.on("data", onOutput);
    child.stderr.on("data", onOutput);
    child.on("error", reject).on("exit", () => reject(new Error(`${program} ended: ${output}`)));
  });
}

function redis(dir, password) {
  const guard = password ? ["--requirepass", password] : [];
  return {
    urlAt: (port) => `redis://${password ? `:${password}@` : ""}127.0.0.1:${port}`,
    // It keeps nothing on disk, so a restart forgets everything.
    startAt: (port) =>
      launch(
        PROGRAMS.redis,
        ["--port", String(port), "--bind", "127.0.0.1", "--save", "", ...guard],
        { cwd: dir },
        /Ready to accept/,
      ),
    crashSignal: "SIGKILL",
  };
}

function postgres(dir, password) {
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(dir, NOBODY, NOBODY);
  const options = { cwd: dir, ...user };
  if (password) writeFileSync(join(dir, "password"), password);
  const guard = password ? ["-A", "scram-sha-256", "--pwfile", "password"] : ["-A", "trust"];
  execFileSync(PROGRAMS.postgres, ["-D", "data", "-U", "brood", ...guard, "-E", "UTF8", "--no-sync"], {
    ...options,
    env: { LC_ALL: "C" },
    stdio: "pipe",
  });
  const settings = ["-D", "data", "-h", "127.0.0.1", "-k", "", "-c", "fsync=off"];
  return {
    urlAt: (port) => `postgres://brood${password ? `:${password}` : ""}@127.0.0.1:${port}/postgres`,
    startAt: (port) =>
      launch(
        join(dirname(PROGRAMS.postgres), "postgres"),
        [...settings, "-p", String(port)],
        options,
        /ready to accept/,
      ),
    // Its own name for a crash, which also ends its other processes.
    crashSignal: "SIGQUIT",
  };
}

/**
 * @param {"redis" | "postgres"} kind
 * @param {{ password?: string }} options
 */
export async function startQueueServer(kind, { password } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "brood-queue-"));
  const { urlAt, startAt, crashSignal } = kind === "redis" ? redis(dir, password) : postgres(dir, password);
  let port = await freePort();
  // Another test may have taken the port meanwhile.
  let child = await startAt(port).catch(async () => startAt((port = await freePort())));
  const kill = () => child.kill(crashSignal);
  process.on("exit", kill);

  async function crash() {
    if (kill()) await once(child, "exit");
  }
  return {
    url: urlAt(port),
    crash,
    async start() {
      child = await startAt(port);
    },
    async close() {
      await crash();
      process.off("exit", kill);
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

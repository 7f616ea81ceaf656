// Where one trial runs: an empty project and home, a scripted server, and none of the caller's variables but PATH.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { startScriptedServer } from "brood/testing";
import { measure } from "../measure.js";
import { argsOf } from "./ways.js";

/** A folder that goes when the process does. */
export function makeScratch() {
  const scratch = mkdtempSync(join(tmpdir(), "brood-bench-"));
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(128 + constants.signals[signal]));
  return scratch;
}

class Stage {
  #sites = [];

  constructor(folder, server) {
    this.project = mkdtempSync(join(folder, "project-"));
    this.home = mkdtempSync(join(folder, "home-"));
    this.server = server;
    this.env = { PATH: process.env.PATH, HOME: this.home, BROOD_HOME: this.home, ...server.env };
  }

  measure(command, timeLimitSeconds) {
    return measure(command, { cwd: this.project, env: this.env }, timeLimitSeconds);
  }

  /** @param {import("./ways.js").Job} job */
  brood(way, job, nodeFlags = []) {
    return this.measure([process.execPath, ...nodeFlags, ...argsOf(way, job, this.home)]);
  }

  /** Starts an HTTP server on loopback, and gives its address. */
  async serve(handler) {
    const site = createServer(handler).listen(0, "127.0.0.1");
    this.#sites.push(site);
    await once(site, "listening");
    return `http://127.0.0.1:${site.address().port}`;
  }

  async close() {
    for (const site of this.#sites) site.close().closeAllConnections();
    await this.server.close();
  }
}

/** @param {(stage: Stage) => Promise<void>} use */
export async function withStage(scratch, use, serverOptions = {}) {
  const folder = mkdtempSync(join(scratch, "stage-"));
  const stage = new Stage(
    folder,
    await startScriptedServer({ script: () => "Done.", keepRequests: false, ...serverOptions }),
  );
  try {
    await use(stage);
  } finally {
    await stage.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

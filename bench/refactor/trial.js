import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startScriptedServer } from "brood/testing";
import { BROOD, CLI } from "../contenders.js";
import { measureNode, refuseIfAny } from "../trial.js";
import { Refactor } from "./scenario.js";

/**
 * Runs the refactor once, on a fresh copy of the package. The figures include git and the package's tests.
 * @param {import("../workloads.js").Workload} workload
 * @returns {Promise<import("../trial.js").Trial>}
 */
export async function runRefactorTrial(workload, { scratch, nodeFlags }) {
  const [project, home] = ["project-", "home-"].map((prefix) => mkdtempSync(join(scratch, prefix)));
  const refactor = new Refactor({ project, home, ...workload });
  const server = await startScriptedServer({ script: refactor.script, keepRequests: false });
  try {
    const env = { BROOD_HOME: home, ...server.env };
    const { figures, stdout, stderr } = await measureNode([CLI, ...refactor.args], { project, home, nodeFlags, env });
    const problems = stdout ? await refactor.audit(JSON.parse(stdout)) : [stderr.trim().slice(-1000)];
    refuseIfAny([...server.invalid, ...problems], BROOD, workload);
    return { ...figures, checkRuns: refactor.checkRuns };
  } finally {
    await server.close();
    for (const folder of [project, home]) rmSync(folder, { recursive: true, force: true });
  }
}

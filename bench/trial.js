import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expectedAnswer } from "./content.js";
import { measure } from "./measure.js";
import { startServer } from "./server.js";
import { expectedRequests } from "./workloads.js";

const PROBLEMS_SHOWN = 5;
const PROFILE_THREADS = `--import=${new URL("profile-threads.js", import.meta.url).href}`;

/** @typedef {import("./measure.js").Figures & { rateLimited?: number, checkRuns?: number }} Trial */

/**
 * Runs a contender once, in a fresh process with an empty home. Throws unless it did all the work.
 * @param {import("./contenders.js").Contender} contender
 * @param {import("./workloads.js").Workload} workload
 * @param {{ scratch: string, project: string, nodeFlags: string[] }} setting
 * @returns {Promise<Trial>}
 */
export async function runTrial(contender, workload, { scratch, project, nodeFlags }) {
  const home = mkdtempSync(join(scratch, "home-"));
  const server = await startServer(workload, project);
  try {
    const run = await measureNode(contender.args(workload), { project, home, nodeFlags, env: server.env });
    const audit = await server.audit();

    refuseIfAny(
      [...problemsOfRun(run, contender, workload), ...problemsAtServer(audit, workload)],
      contender,
      workload,
    );
    return { ...run.figures, rateLimited: audit.refused };
  } finally {
    await server.stop();
    rmSync(home, { recursive: true, force: true });
  }
}

/** Nothing but the PATH is inherited, so that no real key, proxy or setting reaches a contender. */
export function measureNode(args, { project, home, nodeFlags, env }) {
  const flags = nodeFlags.length > 0 ? [...nodeFlags, PROFILE_THREADS] : [];
  const place = { cwd: project, env: { PATH: process.env.PATH, HOME: home, ...env } };
  return measure([process.execPath, ...flags, ...args], place);
}

export function refuseIfAny(problems, contender, workload) {
  if (problems.length === 0) return;
  const heading = `${contender.name} did not do all the work of ${workload.name}:`;
  throw new Error([heading, ...problems.slice(0, PROBLEMS_SHOWN)].join("\n  "));
}

function problemsOfRun({ exitCode, stdout, stderr }, contender, workload) {
  if (exitCode !== 0) return [`It exited with ${exitCode}: ${stderr.trim().slice(-1000)} ${stdout.slice(0, 500)}`];
  try {
    const answer = contender.answerIn(stdout);
    return answer === expectedAnswer(workload) ? [] : [`Its answer is wrong: ${answer?.slice(0, 200)}`];
  } catch {
    return [`Its output holds no answer: ${JSON.stringify(stdout.slice(0, 200))}`];
  }
}

function problemsAtServer({ answered, refused, problems }, workload) {
  const expected = expectedRequests(workload);
  return [
    ...(answered === expected ? [] : [`${answered} requests were answered, not ${expected}.`]),
    ...(refused === 0 || workload.server.maxInFlight ? [] : [`${refused} requests were refused.`]),
    ...problems,
  ];
}

import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expectedAnswer } from "./content.js";
import { measure } from "./measure.js";
import { startServer } from "./server.js";
import { expectedRequests } from "./workloads.js";

const PROBLEMS_SHOWN = 5;
const PROFILE_THREADS = `--import=${new URL("profile-threads.js", import.meta.url).href}`;

/**
 * @typedef {import("./measure.js").Figures & Record<string, number>} Trial
 * @typedef {object} Setting
 * @property {string} scratch
 * @property {string} project
 * @property {string[]} nodeFlags
 * @property {number} [timeLimitSeconds]
 */

/** A contender that was ended at the time limit, with what it had used by then. */
export class NotDone extends Error {
  constructor(seconds, figures) {
    super(`not done in ${seconds} s`);
    this.figures = figures;
  }
}

/**
 * Runs a contender once, in a fresh process with an empty home. Throws unless it did all the work.
 * @param {import("./contenders.js").Contender} contender
 * @param {import("./workloads.js").Workload} workload
 * @param {Setting} setting
 * @returns {Promise<Trial>}
 */
export async function runTrial(contender, workload, setting) {
  const home = mkdtempSync(join(setting.scratch, "home-"));
  const server = await startServer(workload, contender.name, setting.project);
  try {
    const run = await measureNode(contender.args(workload), { ...setting, home, env: { ...server.env, TMPDIR: home } });
    const audit = await server.audit();
    // One that is slow because its requests are refused or repeated has failed.
    if (run.timedOut && setting.timeLimitSeconds && audit.problems.length === 0) {
      throw new NotDone(setting.timeLimitSeconds, run.figures);
    }
    const problems = [...problemsOfRun(run, contender, workload), ...problemsAtServer(audit, contender, workload)];
    refuseIfAny(problems, contender, workload);
    const { refused, billedInput, peakInFlight, serverCpuSeconds } = audit;
    return { ...run.figures, rateLimited: refused, billedInput, peakInFlight, serverCpuSeconds };
  } finally {
    await server.stop();
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Nothing but the PATH is inherited, so that no real key, proxy or setting reaches a contender. */
export function measureNode(args, { project, home, nodeFlags, env, timeLimitSeconds }) {
  const flags = nodeFlags.length > 0 ? [...nodeFlags, PROFILE_THREADS] : [];
  const place = { cwd: project, env: { PATH: process.env.PATH, HOME: home, ...env } };
  return measure([process.execPath, ...flags, ...args], place, timeLimitSeconds);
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

function problemsAtServer({ answered, refused, problems }, { dialect }, workload) {
  const expected = expectedRequests(workload, dialect);
  return [
    ...(answered === expected ? [] : [`${answered} requests were answered, not ${expected}.`]),
    ...(refused === 0 || workload.server.maxInFlight ? [] : [`${refused} requests were refused.`]),
    ...problems,
  ];
}

import { range } from "./content.js";

/**
 * @typedef {object} Workload
 * @property {string} name
 * @property {"run" | "map" | "refactor"} kind A run has a parent model that starts the children, and a map has
 *   none. A refactor is a map whose children edit copies of a real package.
 * @property {number} children
 * @property {number} reads Files that each child reads, one a turn, before it reports.
 * @property {number} fileBytes
 * @property {number} concurrency
 * @property {{ firstByteMs?: number, streamMs?: number, maxInFlight?: number }} server
 * @property {number} runs Of each contender, unless `--runs` says otherwise.
 * @property {number} [briefChars] Every child's prompt begins with the same brief.
 * @property {number} [callsPerReply] The most Task calls in one reply of the parent.
 * @property {string} [way] The provider whose protocol the server speaks, if it is not the scripted server itself.
 * @property {boolean} [broodAlone]
 * @property {boolean} [comparesBills] It runs the peers that have their own prompt, and no others.
 * @property {boolean} [watchesStalls] Adds a run of brood that measures its main thread's worst stall.
 */

const KB = 1024;
const MIN_FILE_BYTES = 100;
const PACED = { firstByteMs: 500, streamMs: 500 };
const BILL = { children: 32, fileBytes: 4 * KB, server: { firstByteMs: 300 }, runs: 1, comparesBills: true };

const SHAPES = {
  // Short runs are noisy, and cheap to repeat.
  hello: { children: 0, reads: 0, runs: 7 },
  small: { children: 8, reads: 10, runs: 5 },
  wide: { children: 128, reads: 10 },
  deep: { children: 8, reads: 100, fileBytes: 4 * KB },
  paced: { children: 256, reads: 5, server: PACED, runs: 1 },
  swarm: { children: 1024, reads: 5, server: PACED, watchesStalls: true },
  // 32 copies of the brief are 192,000 tokens, and no model's reply may pass 128,000.
  cached: { children: 32, reads: 5, briefChars: 24_000, callsPerReply: 16, server: { firstByteMs: 300 }, runs: 1 },
  "bill-2": { ...BILL, reads: 2 },
  "bill-8": { ...BILL, reads: 8 },
  limited: { children: 64, reads: 3, server: { firstByteMs: 200, maxInFlight: 8 }, broodAlone: true },
  scale: { kind: "map", children: 10_000, reads: 1, concurrency: 256, broodAlone: true },
  refactor: { kind: "refactor", children: 50, concurrency: 50, broodAlone: true },
  "refactor-200": { kind: "refactor", children: 200, concurrency: 50, broodAlone: true, runs: 1 },
};

export const WORKLOAD_NAMES = Object.keys(SHAPES);

/** @returns {Workload} */
export function workloadNamed(name) {
  const shape = Object.hasOwn(SHAPES, name) ? SHAPES[name] : parseShape(name);
  const concurrency = Math.max(1, shape.children);
  return { name, kind: "run", fileBytes: 8 * KB, concurrency, server: {}, runs: 3, ...shape };
}

function parseShape(name) {
  const match = /^(\d+)x(\d+)x(\d+)$/.exec(name);
  if (!match) throw new Error(`There is no workload "${name}".`);
  const [children, reads, fileBytes] = match.slice(1).map(Number);
  if (fileBytes < MIN_FILE_BYTES) throw new Error(`${name}: a file needs at least ${MIN_FILE_BYTES} bytes.`);
  return { children, reads, fileBytes };
}

/**
 * The parts that each reply of the parent starts.
 * @param {Workload} workload
 * @param {import("./dialects.js").Dialect} dialect
 */
export function wavesOf({ children, callsPerReply = children }, { hasItems }) {
  if (children === 0) return [];
  const size = hasItems ? children : callsPerReply;
  return range(Math.ceil(children / size)).map((wave) => range(children).slice(wave * size, (wave + 1) * size));
}

function parentRequests(workload, dialect) {
  return workload.kind === "map" ? 0 : wavesOf(workload, dialect).length + 1;
}

function childRequests({ children, reads }) {
  return children * (reads + 1);
}

export function expectedRequests(workload, dialect) {
  return parentRequests(workload, dialect) + childRequests(workload);
}

/** The time that the server's delays alone take, or nothing if it answers at once. */
export function idealSeconds(workload, dialect) {
  const { firstByteMs = 0, streamMs = 0, maxInFlight } = workload.server;
  const requestsInARow = maxInFlight
    ? childRequests(workload) / maxInFlight
    : parentRequests(workload, dialect) + childRequests(workload) / (workload.callsPerReply ?? workload.concurrency);
  return (requestsInARow * (firstByteMs + streamMs)) / 1000 || undefined;
}

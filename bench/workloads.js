/**
 * @typedef {object} Workload
 * @property {string} name
 * @property {"run" | "map" | "refactor"} kind A run's parent starts every child in its first reply. A map has no parent
 *   model. A refactor is a map whose children edit copies of a real package.
 * @property {number} children
 * @property {number} reads Files that each child reads, one a turn, before it reports.
 * @property {number} fileBytes
 * @property {number} concurrency
 * @property {{ firstByteMs?: number, streamMs?: number, maxInFlight?: number }} server
 * @property {boolean} [broodAlone]
 * @property {boolean} [mustBeLeanest] Fails unless brood uses less CPU and less memory than every peer.
 * @property {number} [mostOverIdeal] Fails if the wall time is more than this many times the ideal.
 */

const KB = 1024;
const LEAST_FILE_BYTES = 100;
const PACED = { firstByteMs: 500, streamMs: 500 };

const SHAPES = {
  hello: { children: 0, reads: 0 },
  small: { children: 8, reads: 10 },
  wide: { children: 128, reads: 10, mustBeLeanest: true },
  deep: { children: 8, reads: 100, fileBytes: 4 * KB, mustBeLeanest: true },
  paced: { children: 256, reads: 5, server: PACED },
  swarm: { children: 1024, reads: 5, server: PACED, mustBeLeanest: true },
  limited: {
    children: 64,
    reads: 3,
    server: { firstByteMs: 200, maxInFlight: 8 },
    broodAlone: true,
    mostOverIdeal: 1.5,
  },
  refactor: { kind: "refactor", children: 50, concurrency: 50, broodAlone: true },
  "refactor-200": { kind: "refactor", children: 200, concurrency: 50, broodAlone: true },
  scale: { kind: "map", children: 10_000, reads: 1, concurrency: 256, broodAlone: true },
};

export const WORKLOAD_NAMES = Object.keys(SHAPES);
export const DEFAULT_WORKLOADS = ["wide", "deep", "swarm", "limited", "refactor"];

/** @returns {Workload} */
export function workloadNamed(name) {
  const shape = Object.hasOwn(SHAPES, name) ? SHAPES[name] : parseShape(name);
  return { name, kind: "run", fileBytes: 8 * KB, concurrency: Math.max(1, shape.children), server: {}, ...shape };
}

function parseShape(name) {
  const match = /^(\d+)x(\d+)x(\d+)$/.exec(name);
  if (!match) throw new Error(`There is no workload "${name}".`);
  const [children, reads, fileBytes] = match.slice(1).map(Number);
  if (fileBytes < LEAST_FILE_BYTES) throw new Error(`${name}: a file needs at least ${LEAST_FILE_BYTES} bytes.`);
  return { children, reads, fileBytes };
}

function parentRequests({ kind, children }) {
  if (kind === "map") return 0;
  return children === 0 ? 1 : 2;
}

function childRequests({ children, reads }) {
  return children * (reads + 1);
}

/** @param {Workload} workload */
export function expectedRequests(workload) {
  return parentRequests(workload) + childRequests(workload);
}

/**
 * The time that the server's delays alone take, or nothing if it answers at once.
 * @param {Workload} workload
 */
export function idealSeconds(workload) {
  const { firstByteMs = 0, streamMs = 0, maxInFlight } = workload.server;
  const requestsInARow = maxInFlight
    ? childRequests(workload) / maxInFlight
    : parentRequests(workload) + childRequests(workload) / workload.concurrency;
  return (requestsInARow * (firstByteMs + streamMs)) / 1000 || undefined;
}

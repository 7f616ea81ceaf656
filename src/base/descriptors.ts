import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { attempt } from "./errors.js";

/** For Node itself, the run's own files and MCP servers. */
const RESERVED = 56;

/** Of the other descriptors, each of these gets one place for so many. An agent takes a socket, and a program three pipes. */
const DESCRIPTORS_FOR_EACH = {
  agents: 4,
  threads: 100,
  shells: 32,
  checks: 64,
  gitCommands: 48,
  hooks: 64,
  // These are counted on each thread.
  openTranscripts: 12,
  backgroundCommands: 24,
  searches: 64,
  reads: 64,
  downloads: 64,
};

let limit: number | undefined;

function readLimit(): string | undefined {
  if (process.platform !== "linux") return execFileSync("/bin/sh", ["-c", "ulimit -n"], { encoding: "utf8", env: {} });
  return /^Max open files +(\S+)/m.exec(readFileSync("/proc/self/limits", "utf8"))?.[1];
}

/** How many files, pipes and sockets this process may have open. */
export function descriptorLimit(): number {
  limit ??= Number(attempt(readLimit)) || Number.POSITIVE_INFINITY;
  return limit;
}

/** How many of a kind may be at work at once, `wanted` at most, so that all kinds together never run out of descriptors. */
export function roomFor(kind: keyof typeof DESCRIPTORS_FOR_EACH, wanted = Number.POSITIVE_INFINITY): number {
  return Math.min(wanted, Math.max(1, Math.floor((descriptorLimit() - RESERVED) / DESCRIPTORS_FOR_EACH[kind])));
}

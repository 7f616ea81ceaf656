// The two ways in which users start a job.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CLI } from "../contenders.js";

export const WAYS = ["command", "library"];
const LIBRARY = fileURLToPath(new URL("library.js", import.meta.url));

/** @typedef {{ call: "run" | "map" | "resume" | "runSuite" } & Record<string, unknown>} Job A function, and its options. */

function save(folder, text) {
  const path = join(folder, "input");
  writeFileSync(path, text);
  return path;
}

function commandOf({ call, prompt, suite, items, ...options }, folder) {
  const given = items ? { ...options, items: save(folder, items.join("\n")) } : options;
  const flags = Object.entries(given).flatMap(([name, values]) =>
    [values]
      .flat()
      .map((value) => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}${value === true ? "" : `=${value}`}`),
  );
  return [...(suite ? ["suite", "run", suite] : [call]), ...(prompt ? [prompt] : []), ...flags, "--json"];
}

/**
 * Node's arguments for a program that does the job and prints its result. Its input is saved in `folder`.
 * @param {Job} job
 */
export function argsOf(way, job, folder) {
  const funded = { maxBudgetUsd: 100_000, ...job };
  return way === "command" ? [CLI, ...commandOf(funded, folder)] : [LIBRARY, save(folder, JSON.stringify(funded))];
}

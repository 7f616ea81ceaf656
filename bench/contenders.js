import { fileURLToPath } from "node:url";
import { childPrompt, PARENT_PROMPT } from "./content.js";
import { ITEMS_FILE } from "./project.js";

/**
 * @typedef {object} Contender
 * @property {string} name
 * @property {(workload: import("./workloads.js").Workload) => string[]} args The script for Node, and its arguments.
 * @property {(stdout: string) => string} answerIn
 */

/** The parent's first reply holds every Task call. */
const MAX_OUTPUT_TOKENS = "128000";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

export const CLI = pathOf("../dist/cli.js");

/**
 * The built command with its default settings, but for the limits that a workload would reach.
 * @type {Contender}
 */
export const BROOD = {
  name: "brood",
  args: ({ kind, children, concurrency }) => [
    CLI,
    ...(kind === "map" ? ["map", childPrompt("{item}"), "--items", ITEMS_FILE] : ["run", PARENT_PROMPT]),
    "--json",
    `--concurrency=${concurrency}`,
    `--max-agents=${Math.max(1, children)}`,
    "--context-window=1000000",
    "--max-budget-usd=1000000",
    `--max-output-tokens=${MAX_OUTPUT_TOKENS}`,
  ],
  answerIn(stdout) {
    const { kind, result, agents } = JSON.parse(stdout);
    if (kind === "run") return result;
    return agents.flatMap(({ item, summary }) => (item === null ? [] : summary)).join("\n");
  },
};

/**
 * A peer is `peers/NAME.js`. It is given the prompt and the most output tokens, and prints the parent's answer. It
 * offers the parent `Task({ description, prompt })` and the children `Read({ file_path })`, and streams every request.
 * @returns {Contender}
 */
function peer(name) {
  return {
    name,
    args: () => [pathOf(`peers/${name}.js`), PARENT_PROMPT, MAX_OUTPUT_TOKENS],
    answerIn: (stdout) => stdout.trim(),
  };
}

export const PEERS = [peer("sdk-tool-runner")];

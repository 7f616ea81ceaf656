import { fileURLToPath } from "node:url";
import { childPrompt, PARENT_PROMPT } from "./content.js";
import { CHILD_TYPE, claudeCode, DEEPAGENTS, ITEMS, OPENAI_AGENTS, PLAIN } from "./dialects.js";
import { ITEMS_FILE } from "./project.js";

/**
 * @typedef {object} Contender
 * @property {string} name
 * @property {(workload: import("./workloads.js").Workload) => string[]} args The script for Node, and its arguments.
 * @property {(stdout: string) => string} answerIn
 * @property {import("./dialects.js").Dialect} dialect
 * @property {string[]} [packages] Only a peer has them. The first is the peer itself.
 * @property {boolean} [hasOwnPrompt] A product with its own prompt and tools, where the others get a line and one tool.
 */

/** The most that the models allow, since one reply holds many Task calls. */
const MAX_OUTPUT_TOKENS = 128_000;
const CONTEXT_WINDOW = 1_000_000;
/** More than any workload needs. */
const MAX_TURNS = 10_000;

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

export const CLI = pathOf("../dist/cli.js");

/**
 * The built command with its default settings, but for the limits that a workload would reach.
 * @type {Contender}
 */
export const BROOD = {
  name: "brood",
  dialect: PLAIN,
  args: ({ kind, children, concurrency }) => [
    CLI,
    ...(kind === "map" ? ["map", childPrompt("{item}"), "--items", ITEMS_FILE] : ["run", PARENT_PROMPT]),
    "--json",
    `--concurrency=${concurrency}`,
    `--max-agents=${Math.max(1, children)}`,
    `--context-window=${CONTEXT_WINDOW}`,
    "--max-budget-usd=1000000",
    `--max-output-tokens=${MAX_OUTPUT_TOKENS}`,
  ],
  answerIn(stdout) {
    const { kind, result, agents } = JSON.parse(stdout);
    if (kind === "run") return result;
    return agents.flatMap(({ item, summary }) => (item === null ? [] : summary)).join("\n");
  },
};

/** @type {Contender} */
export const BROOD_WITH_ITEMS = { ...BROOD, name: "brood with items", dialect: ITEMS };

/**
 * A peer is `peers/NAME.js`. It reads its argument through `peers/job.js`, and prints the parent's answer.
 * @returns {Contender}
 */
function peer(name, dialect, packages) {
  const job = {
    prompt: PARENT_PROMPT,
    childType: CHILD_TYPE,
    contextWindow: CONTEXT_WINDOW,
    maxTurns: MAX_TURNS,
    maxOutputTokens: MAX_OUTPUT_TOKENS,
  };
  return {
    name,
    dialect,
    packages,
    args: ({ concurrency }) => [pathOf(`peers/${name}.js`), JSON.stringify({ ...job, concurrency })],
    answerIn: (stdout) => stdout.trim(),
  };
}

export const PEERS = [
  peer("sdk-tool-runner", PLAIN, ["@anthropic-ai/sdk"]),
  peer("pi-agent-core", PLAIN, ["@earendil-works/pi-agent-core", "@earendil-works/pi-ai"]),
  peer("deepagents", DEEPAGENTS, ["deepagents", "@langchain/anthropic", "@langchain/core", "langchain"]),
  peer("ai", PLAIN, ["ai", "@ai-sdk/anthropic"]),
  peer("openai-agents", OPENAI_AGENTS, ["@openai/agents", "@openai/agents-extensions", "@ai-sdk/anthropic"]),
  peer("claude-agent-sdk", claudeCode(CHILD_TYPE), ["@anthropic-ai/claude-agent-sdk"]),
  { ...peer("claude-code", claudeCode("general-purpose"), ["@anthropic-ai/claude-agent-sdk"]), hasOwnPrompt: true },
];

export const contenderNamed = (name) => [BROOD, BROOD_WITH_ITEMS, ...PEERS].find((each) => each.name === name);

// How the scripted model calls each contender's tools, whose names and inputs differ.
import { childPrompt } from "./content.js";

/**
 * @typedef {import("brood/testing").ScriptedCall} Call
 * @typedef {object} Dialect
 * @property {(parts: number[], brief: string) => Call[]} delegate Starts a child for each part.
 * @property {(path: string) => Call} read
 * @property {boolean} [hasItems] One call starts every child, so the brief is written once.
 */

/** The type of sub-agent, for the peers that have types. */
export const CHILD_TYPE = "reviewer";

const EVERY_LINE = 100_000;

const callEach = (name, inputOf) => (parts, brief) =>
  parts.map((part) => ({ name, input: inputOf(childPrompt(part, brief), `Part ${part}`) }));

/** @type {Dialect} */
export const PLAIN = {
  delegate: callEach("Task", (prompt, description) => ({ description, prompt })),
  read: (file_path) => ({ name: "Read", input: { file_path } }),
};

/** @type {Dialect} */
export const ITEMS = {
  ...PLAIN,
  hasItems: true,
  delegate: (parts, brief) => [
    { name: "Task", input: { description: "Parts", prompt: childPrompt("{item}", brief), items: parts.map(String) } },
  ],
};

/** @type {Dialect} */
export const DEEPAGENTS = {
  delegate: callEach("task", (description) => ({ description, subagent_type: CHILD_TYPE })),
  read: (path) => ({ name: "read_file", input: { file_path: `/${path}`, limit: EVERY_LINE } }),
};

/** @type {Dialect} */
export const OPENAI_AGENTS = { ...PLAIN, delegate: callEach("Task", (input) => ({ input })) };

/** @returns {Dialect} */
export const claudeCode = (subagent_type) => ({
  ...PLAIN,
  delegate: callEach("Agent", (prompt, description) => ({
    description,
    prompt,
    subagent_type,
    run_in_background: false,
  })),
});

// What every peer is given, so that they differ only in the library. It imports none, as each would pay for loading it.
import { readFile } from "node:fs/promises";

const job = JSON.parse(process.argv[2]);

export const { prompt, concurrency, contextWindow, maxTurns, maxOutputTokens } = job;

/** Several libraries would fall back to the real API, and an unknown address must never get that far. */
export const baseUrl = process.env.ANTHROPIC_BASE_URL;
if (!URL.canParse(baseUrl) || new URL(baseUrl).hostname !== "127.0.0.1") {
  throw new Error("A peer runs only against the scripted server. Start it with `npm run bench`.");
}

export const PARENT = {
  model: "claude-opus-5-6",
  system: "Split the job among child agents, then answer from their reports.",
};

export const CHILD = {
  name: job.childType,
  description: "Reads files and reports on them.",
  model: "claude-sonnet-5-6",
  system: "Do the task that you are given, then report what you found.",
};

export const TASK = {
  name: "Task",
  description: "Starts a child agent with a fresh context, and returns its report.",
  parameters: (z) => z.object({ description: z.string(), prompt: z.string() }),
};

export const READ = {
  name: "Read",
  description: "Reads a text file.",
  parameters: (z) => z.object({ file_path: z.string() }),
  run: ({ file_path }) => readFile(file_path, "utf8"),
};

/** The text of a reply's blocks. */
export const textOf = (blocks) => blocks.map((block) => (block.type === "text" ? block.text : "")).join("");

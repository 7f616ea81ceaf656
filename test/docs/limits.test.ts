import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { PAGES, ROOT } from "./manual.js";

/**
 * How a line of the page starts, then a file in src/ and the constants that the line states: one for each of its figures,
 * in their order. `_` stands for a figure that is no constant.
 */
const STATED = `
JSON and YAML: base/nesting MAX_NESTING
A file of items: config/data/item-list MAX_FILE_MIB
Standard input: cli/input MAX_MEGABYTES
Files attached: orchestrator/setup/attachments MAX_ATTACHED_BYTES
Output of !command: cli/conversation/shell-command MAX_OUTPUT_CHARS
Children that wait: orchestrator/batches/batched-child MAX_WAITING MAX_WAITING_WITH_FOLDER
One batch: orchestrator/batches/outbox MAX_REQUESTS MAX_BYTES
Items of a map: config/options MAX_AGENTS
A scratch folder: worker/queue/scratch-files MAX_SCRATCH_MIB MAX_SCRATCH_ENTRIES
A JSON Schema: tools/json-schema MAX_SCHEMA_CHARS
Checking an answer: tools/json-schema VALIDATION_MS
A model's response: model/http/exchange MAX_RESPONSE_CHARS MAX_PLAIN_CHARS
A message to a live run: runs/control MAX_MESSAGE_CHARS
Events that: orchestrator/events/event-stream MAX_UNREAD
A line of a stored: transcript/jsonl MAX_LINE_BYTES
Damaged lines: transcript/jsonl MAX_DAMAGE_NAMED
Runs at work in brood mcp: cli/mcp/jobs MAX_JOBS
One wait in brood mcp: cli/mcp/tool MAX_WAIT_SECONDS
A page from brood mcp: cli/mcp/page PAGE_BYTES
A script's memory: workflow/sandbox-protocol MAX_MEMORY_MIB MAX_CPU_SECONDS
One step in a script: workflow/sandbox MAX_STEP_SECONDS
Calls of a script: orchestrator/workflows/calls MAX_CALLS
One call, or: orchestrator/workflows/pass MAX_MESSAGE_MIB
A file for read: tools/script-tools MAX_TEXT_MIB
A script's log: orchestrator/workflows/pass MAX_LOG_LINES MAX_LINE_CHARS
A settings file: config/files/text-file MAX_FILE_BYTES
~/.claude.json: config/mcp-servers MAX_STATE_BYTES
Front matter: config/files/front-matter MAX_HEAD_LENGTH
Agents; skills: config/agent-files MAX_AGENTS
Agents; skills: config/skills MAX_SKILLS
A folder of agents: config/files/text-file MAX_ENTRIES MAX_DEPTH
Instructions: config/instructions/collector MAX_FILE_BYTES MAX_TOTAL_BYTES
@path: config/instructions/collector MAX_HOPS
The list of skills: tools/skill MAX_LISTING_LENGTH _
Any result: loop/tool-calls MAX_RESULT_BYTES
A path: policy/paths MAX_PATH_LENGTH
Read, text: tools/read DEFAULT_LINES
Read, text: tools/files/text-page MAX_LINE_BYTES
Read, an image: tools/files/image MAX_BYTES MAX_SIDE
Write, Edit: tools/files/save-file MAX_MEGABYTES
Write, Edit: tools/edit MAX_REPLACEMENTS
Glob: tools/glob MAX_PATHS
Grep: tools/grep DEFAULT_LIMIT
Grep: tools/files/grep-output MAX_LINE_BYTES
A pattern: tools/files/globs MAX_GLOB_LENGTH
A pattern: tools/grep MAX_PATTERN_LENGTH
Grep with multiline: tools/grep MAX_MULTILINE_BYTES
A search: tools/files/ripgrep TIMEOUT_SECONDS MATCHING_MS
Bash, the command: tools/bash MAX_COMMAND_BYTES
Bash, time: tools/bash DEFAULT_TIMEOUT_MS MAX_TIMEOUT_MS
Bash, output: tools/shell/foreground MAX_RESULT_BYTES
Bash, output: tools/shell/output-file MAX_SAVED_BYTES
A command in a skill: tools/skill COMMAND_TIMEOUT_MS MAX_OUTPUT_BYTES
WebFetch, the download: tools/web/download MAX_REDIRECTS LOOKUP_MS RESPONSE_MS
WebFetch, the download: tools/web/body MAX_SENT_BYTES MAX_UNPACKED_BYTES
WebFetch, HTML: tools/web/html MAX_ELEMENTS MAX_DEPTH
WebFetch, HTML: tools/web/markdown-writer MAX_NESTING
WebFetch, HTML: tools/web/markdown CONVERSION_MS
WebFetch, a PDF: tools/web/pdf MAX_PAGES MAX_CHARS
WebFetch, reading: tools/web/pdf READING_MS MAX_HEAP_MB
Commands in a line: policy/shell/scan MAX_COMMANDS MAX_DEPTH
Folders that a line: policy/shell/line-walker MAX_STATES
Files in a list: policy/shell/lists MAX_NAMES
Files that a wildcard: policy/shell/glob MAX_MATCHES
Entries under: policy/shell/tree MAX_ENTRIES
A hook's JSON: policy/hooks/reply MAX_OUTPUT_BYTES
A hook's text: policy/hooks/outcome MAX_CHARACTERS
Hook commands: policy/hooks/runner MAX_COMMANDS MAX_ASYNC_COMMANDS
Async hooks: policy/hooks/runner MAX_ASYNC_BACKLOG
MCP servers: config/mcp-servers MAX_SERVERS
A server's tools: tools/mcp/session MAX_TOOLS MAX_PAGES
A tool's schema: tools/mcp/input-schema MAX_SCHEMA_LENGTH
A tool's description: tools/mcp/connect MAX_DESCRIPTION_LENGTH
A server's message: tools/mcp/limits MAX_MESSAGE_BYTES
Lines in a row: tools/mcp/stdio-transport MAX_STRAY_LINES_IN_A_ROW
A suite or dataset: suite/read/reading MAX_FILE_BYTES
A YAML file: config/data/parse-yaml MAX_MIB MAX_TOKENS _
Values in one file: config/data/value-count MAX_VALUES
Cases: suite/read/reading MAX_CASES
Attempts: suite/read/reading MAX_ATTEMPTS
A file that a check: checks/file-check MAX_FILE_MIB
A regex: checks/text-check MATCH_TIMEOUT_MS
The output of a check: checks/verify MAX_OUTPUT_BYTES
One git command: workspace/programs TIMEOUT_MS MAX_OUTPUT_BYTES
A text in a transcript: viewer/clip RESULT_CHARS OTHER_CHARS
A saved output: runs/saved-output PAGE_BYTES
Matches of: viewer/protocol HITS_PER_PAGE
A request from the page: viewer/api MAX_BODY_BYTES _`;

const UNITS: Record<string, number> = {
  s: 1000,
  minutes: 60_000,
  kB: 1000,
  MB: 1e6,
  KiB: 1024,
  Mi: 2 ** 20,
  MiB: 2 ** 20,
};
/** Any other constant counts bytes, milliseconds or things. */
const UNIT_BY_NAME: [RegExp, string][] = [
  [/_(MEGABYTES|MIB|MB)$/, "MiB"],
  [/_SECONDS$/, "s"],
];

function figuresIn(line: string): number[] {
  return [...line.replaceAll(",", "").matchAll(/(\d+(?:\.\d+)?) ?(\w*)/g)].map(
    ([, figure, unit = ""]) => Number(figure) * (UNITS[unit] ?? 1),
  );
}

function valueOf(file: string, name: string): unknown {
  if (name === "_") return expect.any(Number);
  const written = new RegExp(`const ${name} = (.*);`).exec(readFileSync(join(ROOT, `src/${file}.ts`), "utf8"))?.[1];
  if (!written) throw new Error(`src/${file}.ts has no constant ${name}.`);
  const unit = UNIT_BY_NAME.find(([ending]) => ending.test(name))?.[1] ?? "";
  return runInNewContext(written, { MEGABYTE: 2 ** 20 }) * (UNITS[unit] ?? 1);
}

test("the page of limits states the values in the source, each in its place", () => {
  const lines = (PAGES.get("docs/limits.md") ?? "").replace(/`|^\| /gm, "").split("\n");
  const onPage: Record<string, number[]> = {};
  const inSource: Record<string, unknown[]> = {};
  for (const entry of STATED.trim().split("\n")) {
    const [subject = "", place = ""] = entry.split(": ");
    const [file = "", ...names] = place.split(" ");
    onPage[subject] = figuresIn(lines.find((line) => line.startsWith(subject)) ?? "");
    (inSource[subject] ??= []).push(...names.map((name) => valueOf(file, name)));
  }
  expect(onPage).toEqual(inSource);
});

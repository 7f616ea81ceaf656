import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { call } from "brood/testing";
import { commitAll, read, write } from "../../test/support/repository.js";
import { fileText, range } from "../content.js";
import { chatHandler } from "./chat-server.js";
import { CODING_SCENARIOS } from "./coding.js";
import { assertCompleted, errand, mapOf, repeated } from "./errands.js";
import { REPOSITORY_SCENARIOS } from "./repository.js";

/**
 * @typedef {object} Trial
 * @property {import("./ways.js").Job} job
 * @property {(result: object) => void} check Throws unless the work was done.
 * @property {string} [floor] A line for bash that does the same work with plain programs.
 */

const MCP_SERVER = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));
const NOTES = { "notes.js": `${fileText("notes.js", 8000)}\n// The last line\n` };
const READ = ["Read", { file_path: "notes.js" }, "The last line"];

const filesOf = (count, entryOf) => Object.fromEntries(range(count).map(entryOf));
const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

function alsoChecking(trial, check) {
  return { ...trial, check: (result) => [trial.check, check].forEach((each) => each(result)) };
}

function suiteOf(stage, rows, options) {
  write(stage.project, { "cases.jsonl": jsonLines(rows) });
  return {
    job: { call: "runSuite", suite: "cases.jsonl", ...options },
    check: ({ passed }) => assert.equal(passed, rows.length),
  };
}

/**
 * `usual` is the size N at scale 1. `kept` is a folder that both of a scenario's trials see.
 * @type {Record<string, { usual: number, what: string, prepare: (stage, size: number, folders) => Trial | Promise<Trial> }>}
 */
export const SCENARIOS = {
  start: {
    usual: 1,
    what: "a run of one reply",
    prepare: (stage) => ({ ...errand(stage, {}, () => []), floor: `'${process.execPath}' -e 0` }),
  },
  settings: {
    usual: 40,
    what: "a run that calls Skill, with N each of agent files, skills and rules",
    prepare(stage, count) {
      const page = (name) => `---\nname: ${name}\ndescription: Looks after ${name}.\n---\nThe body of ${name}.\n`;
      write(stage.home, {
        ...filesOf(count, (n) => [`agents/a${n}.md`, page(`a${n}`)]),
        ...filesOf(count, (n) => [`skills/s${n}/SKILL.md`, page(`s${n}`)]),
        "settings.json": JSON.stringify({ permissions: { deny: range(count).map((n) => `Read(/private${n}/**)`) } }),
      });
      return errand(stage, {}, () => [["Skill", { skill: `s${count - 1}` }, `The body of s${count - 1}.`]]);
    },
  },
  ...REPOSITORY_SCENARIOS,
  ...CODING_SCENARIOS,
  bash: {
    goal: 2,
    usual: 256,
    what: "N children, 256 at once, that each run a command",
    prepare: (stage, children) => ({
      ...errand(stage, { children, concurrency: 256, allow: ["Bash"] }, (item) => [
        ["Bash", { command: `expr ${item} + 1` }, `${Number(item) + 1}`],
      ]),
      floor: repeated(children, "bash -c 'expr {} + 1'"),
    }),
  },
  web: {
    usual: 16,
    what: "N children that each fetch a page of 100 kB",
    async prepare(stage, children) {
      const page = range(1000).map(
        (n) =>
          `<div><p>Paragraph ${n} has <b>bold</b> text, and <a href="/${n}">a link</a> that leads elsewhere.</p></div>`,
      );
      const url = await stage.serve((_request, response) =>
        response.setHeader("content-type", "text/html").end(page.join("")),
      );
      const trial = errand(stage, { children, allow: ["WebFetch(domain:127.0.0.1)"] }, () => [
        ["WebFetch", { url, prompt: "What does it say?" }, "It is Markdown."],
      ]);
      const { script } = stage.server;
      const summary = ({ text }) => (text.includes("**bold**") ? "It is Markdown." : "It is not.");
      stage.server.script = (request) => (request.toolNames.length > 0 ? script : summary)(request);
      return trial;
    },
  },
  compaction: {
    usual: 40,
    what: "4 children that each write and read for N turns in a window of 20,000 tokens",
    prepare(stage, turns) {
      write(stage.project, NOTES);
      const turnsOf = new Map();
      let summaries = 0;
      stage.server.script = ({ item, toolNames }) => {
        if (toolNames.length === 0) return `Summary ${++summaries}: the notes were read, and must be read again.`;
        turnsOf.set(item, (turnsOf.get(item) ?? 0) + 1);
        return turnsOf.get(item) > turns ? "Done." : { text: fileText(item, 4000), calls: [call(READ[0], READ[1])] };
      };
      return {
        job: mapOf(4, { contextWindow: 20_000, maxTurns: turns + 10 }),
        check(result) {
          assertCompleted(result, 4);
          assert.deepEqual([...turnsOf.values()], Array(4).fill(turns + 1));
          assert.ok(summaries >= 4 * Math.floor(turns / 20), "Too little was summarised.");
        },
      };
    },
  },
  resume: {
    usual: 1000,
    what: "N children that go on from their transcripts, each after one Read",
    async prepare(stage, children, { kept }) {
      stage.project = join(kept, "project");
      const [runs, keptRuns] = [stage.home, kept].map((folder) => join(folder, "runs"));
      if (existsSync(keptRuns)) cpSync(keptRuns, runs, { recursive: true });
      else {
        write(stage.project, NOTES);
        stage.server.script = ({ turn }) =>
          turn === 0 ? { calls: [call(READ[0], READ[1])] } : { error: { status: 400 } };
        await stage.brood("library", mapOf(children, { concurrency: 256 }));
        cpSync(runs, keptRuns, { recursive: true });
      }
      let remembering = 0;
      stage.server.script = ({ text }) => `${text.includes(READ[2]) && ++remembering}`;
      return {
        job: { call: "resume" },
        check(result) {
          assertCompleted(result, children);
          assert.equal(remembering, children);
        },
      };
    },
  },
  reuse: {
    usual: 500,
    what: "N children that are reused, each with 4 reads to replay",
    async prepare(stage, children) {
      write(stage.project, NOTES);
      const { job } = errand(stage, { children }, () => Array(4).fill(READ));
      await stage.brood("command", job);
      return {
        job: { ...job, reuse: "last" },
        check(result) {
          assertCompleted(result, children);
          assert.equal(result.total_cost_usd, 0);
        },
      };
    },
  },
  merges: {
    goal: 2,
    usual: 16,
    what: "N isolated children, 16 at once, that each edit a file, with a check",
    prepare(stage, children) {
      write(
        stage.project,
        filesOf(children, (n) => [`${n}.txt`, "draft\n"]),
      );
      commitAll(stage.project);
      const trial = errand(stage, { children, verify: "true", permissionMode: "acceptEdits" }, (item) => [
        ["Edit", { file_path: `${item}.txt`, old_string: "draft", new_string: "final" }, ""],
      ]);
      return {
        ...alsoChecking(trial, () =>
          range(children).forEach((n) => assert.equal(read(stage.project, `${n}.txt`), "final\n")),
        ),
        floor: `git config user.name Ada; git config user.email ada@example.com; git commit -qam Edits
          git worktree add -q -b child ~/copy
          for file in *.txt; do
            git -C ~/copy reset -q --hard main; echo again > ~/copy/$file; git -C ~/copy commit -qam Edit; git merge -q --no-ff -m Merge child
          done`,
      };
    },
  },
  hooks: {
    goal: 2,
    usual: 32,
    what: "N children of 4 reads, with a command before and after each",
    prepare(stage, children) {
      const command = 'printf . >> "$HOME/ran"';
      const group = [{ matcher: "Read", hooks: [{ type: "command", command }] }];
      write(stage.home, { "settings.json": JSON.stringify({ hooks: { PreToolUse: group, PostToolUse: group } }) });
      write(stage.project, NOTES);
      const trial = errand(stage, { children }, () => Array(4).fill(READ));
      return {
        ...alsoChecking(trial, () => assert.equal(read(stage.home, "ran").length, children * 8)),
        floor: repeated(children * 8, `bash -c '${command}'`),
      };
    },
  },
  mcp: {
    usual: 32,
    what: "N children that each call a stdio server 10 times",
    prepare(stage, children) {
      const mcpServers = { everything: { command: process.execPath, args: [MCP_SERVER] } };
      const params = { name: "echo", arguments: { message: "hello" } };
      const calls = range(children * 10).map((id) => ({ jsonrpc: "2.0", id, method: "tools/call", params }));
      write(stage.home, { ".mcp.json": JSON.stringify({ mcpServers }), calls: jsonLines(calls) });
      return {
        ...errand(stage, { children, allow: ["mcp__everything"] }, (item) =>
          range(10).map((n) => ["mcp__everything__echo", { message: `${item}.${n}` }, `Echo: ${item}.${n}`]),
        ),
        floor: `test $('${process.execPath}' '${MCP_SERVER}' < ~/calls | grep -c 'Echo: hello') = ${calls.length}`,
      };
    },
  },
  openai: {
    usual: 32,
    what: "N children of 10 reads, through chat completions",
    async prepare(stage, children) {
      write(stage.project, NOTES);
      write(stage.home, { "settings.json": JSON.stringify({ models: { "openai/bench": { input: 1, output: 1 } } }) });
      const reports = [];
      const url = await stage.serve(chatHandler({ reads: 10, ...READ[1], expected: READ[2], reports }));
      Object.assign(stage.env, { OPENAI_API_KEY: "dummy", OPENAI_BASE_URL: `${url}/v1` });
      return {
        job: mapOf(children, { model: "openai/bench" }),
        check(result) {
          assertCompleted(result, children);
          assert.deepEqual(reports, Array(children).fill(10));
        },
      };
    },
  },
  suite: {
    usual: 500,
    what: "N attempts of one reply, each with a target",
    prepare(stage, attempts) {
      stage.server.script = ({ prompt }) => `It is ${prompt.split(" ").at(-1)}.`;
      return suiteOf(
        stage,
        range(attempts).map((n) => ({ prompt: `Say ${n}`, target: n })),
        { concurrency: 64 },
      );
    },
  },
  workspaces: {
    usual: 20,
    what: "N attempts that each edit a fixture of 50 files, with a command as the check",
    prepare(stage, attempts) {
      write(
        stage.project,
        filesOf(50, (n) => [`fixture/${n}.txt`, "draft\n"]),
      );
      errand(stage, {}, () => [["Edit", { file_path: "0.txt", old_string: "draft", new_string: "final" }, ""]]);
      const row = { prompt: "Edit it.", workspace: "fixture", checks: [{ command: "grep -q final 0.txt" }] };
      return {
        ...suiteOf(stage, Array(attempts).fill(row), { permissionMode: "acceptEdits" }),
        floor: repeated(
          attempts,
          "bash -c 'cp -r fixture ~/{}; echo final > ~/{}/0.txt; grep -q final ~/{}/0.txt; rm -r ~/{}'",
        ),
      };
    },
  },
};

// Measures what a large set-up adds to a child's first request.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { startScriptedServer } from "brood/testing";
import { makeScratch } from "../features/stage.js";
import { measure } from "../measure.js";
import { judge } from "../verdict.js";
import { largeSetup } from "./files.js";

const GOAL = 2;
const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const scratch = makeScratch();

async function firstRequest(name, files, env = {}) {
  const [cwd, home] = [join(scratch, name), join(scratch, `${name}-home`)];
  for (const [path, text] of Object.entries({ "README.md": "", ...files })) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const server = await startScriptedServer({ script: () => "Done." });
  const command = [process.execPath, CLI, "map", "Review {item}", "--glob", "README.md", "--trust"];
  const variables = { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, ...server.env, ...env };
  const { exitCode, stderr, figures } = await measure(command, { cwd, env: variables });
  await server.close();
  if (exitCode !== 0 || /warning/i.test(stderr)) throw new Error(stderr);
  const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens } = server.requests[0].usage;
  return { tokens: input_tokens + cache_creation_input_tokens + cache_read_input_tokens, ...figures };
}

const none = await firstRequest("none", {});
const large = await firstRequest("more", largeSetup());
const whole = await firstRequest("full", largeSetup(), { ENABLE_TOOL_SEARCH: "false" });
const rows = { "Nothing set up": none, "150 agents, 50 skills, 140 MCP tools": large, "The same, listed whole": whole };
for (const [label, { tokens, wallSeconds }] of Object.entries(rows)) {
  console.log(
    `${label.padEnd(40)}${String(tokens).padStart(7)} tokens${(tokens / none.tokens).toFixed(2).padStart(8)}${wallSeconds.toFixed(2).padStart(8)} s`,
  );
}
judge("first request with a large set-up / with none", large.tokens / none.tokens, GOAL);

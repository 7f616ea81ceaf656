import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type CommonOptions, type RunResult, run, workflow } from "../../index.js";
import type { ScriptedMessage, ScriptedRequest } from "../../testing/index.js";
import type { OutputFormat } from "../command.js";
import { drive } from "../drive.js";
import { checkoutHint, suggestion } from "../ending/suggestion.js";
import { stderr } from "../terminal/output.js";
import { AUDIT_PROMPT, auditor } from "./auditor.js";
import { AUDIT_ARGS, reviewer } from "./reviewers.js";
import { SAMPLE_FILES } from "./sample.js";

/** The user's key, address, options and proxy are for real work. The demo talks only to its own server. */
function forgetUserVariables(): void {
  for (const name of Object.keys(process.env)) {
    if (/^(ANTHROPIC_|CLAUDE_CODE_USE_|BROOD_(?!HOME$))|_proxy$/i.test(name)) delete process.env[name];
  }
}

function writeSample(): string {
  const folder = mkdtempSync(join(tmpdir(), "brood-demo-"));
  // Unlike a `finally`, this also runs after a second Ctrl-C.
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(SAMPLE_FILES)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** Slow enough to watch, with the children out of step. */
function paced(request: ScriptedRequest): ScriptedMessage {
  const reply = request.text.includes("JSON that fits this schema") ? reviewer(request) : auditor(request);
  return { ...reply, firstByteMs: 100, streamMs: request.item ? 200 + (request.index % 5) * 130 : 250 };
}

async function showWorkflow(options: CommonOptions): Promise<RunResult> {
  await stderr.lines([
    "",
    [{ text: "Demo: the same job as a workflow, `brood workflow audit`.", tone: "bold" }],
    "A script leads in place of a parent, and has other agents try to refute each finding.",
    "",
  ]);
  return (await drive("text", ({ signal }) => workflow({ ...options, name: "audit", args: AUDIT_ARGS, signal })))
    .result;
}

export async function runDemo(format: OutputFormat): Promise<void> {
  forgetUserVariables();
  const { startScriptedServer } = await import("../../testing/index.js");
  const server = await startScriptedServer({ script: paced });
  try {
    await stderr.lines([
      [{ text: `Demo: "${AUDIT_PROMPT}", on a small sample project.`, tone: "bold" }],
      "The threads, tools and transcripts are real. The model is scripted, so no key",
      "is needed and the cost is pretend.",
      "",
    ]);
    const options = { cwd: writeSample(), apiKey: server.apiKey, baseURL: server.url };
    const { result } = await drive(format, ({ signal }) => run({ ...options, prompt: AUDIT_PROMPT, signal }));
    // The other formats promise one result.
    const staged = format === "text" && result.status === "completed" ? await showWorkflow(options) : undefined;
    await stderr.lines([
      "The model was scripted, and nothing was spent.",
      "",
      suggestion("See the tree", `show ${result.session_id}`),
      suggestion("Read a child's transcript", `show ${result.session_id} 1`),
      ...(staged ? [suggestion("See the workflow by phase", `show ${staged.session_id}`)] : []),
      suggestion("For real work, set ANTHROPIC_API_KEY and try", 'run "Summarise this project"'),
      ...checkoutHint(),
    ]);
  } finally {
    await server.close();
  }
}

import { BYTES_PER_TOKEN, headBytes } from "../../base/text.js";
import { structure } from "../../tools/json-schema.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { AgentTranscript } from "../../transcript/agent-transcript.js";
import type { Outcome } from "../../transcript/outcome.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { RunContext } from "../run-context.js";

/** For an agent whose loop ended with its work refused, and whose work has landed since. Its transcript says so too. */
export async function completeLate({ dir, plan }: RunContext, node: AgentNode, outcome: Outcome): Promise<Outcome> {
  const transcript = new AgentTranscript(runPaths.transcript(dir, node.name));
  try {
    transcript.replay(() => undefined);
    const said = transcript.state.end?.report ?? outcome.summary;
    const schema = node.spawn?.outputSchema;
    const structured = schema && (await structure(schema, said));
    const structuredOutput = structured && "value" in structured ? structured.value : undefined;
    const report = structuredOutput === undefined ? said : JSON.stringify(structuredOutput);
    const ending = { status: "completed", cause: null, error: null, structuredOutput } as const;
    transcript.append({ type: "end", ...ending, report });
    return { ...outcome, ...ending, summary: headBytes(report, plan.settings.summaryTokens * BYTES_PER_TOKEN) };
  } finally {
    transcript.close();
  }
}

// What all the tools share: the wait for a run, its progress and its questions.
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { followRun } from "../../index.js";
import { countByStatus } from "../../runs/names.js";
import type { Jobs } from "./jobs.js";
import { decisionIn, formFor } from "./questions.js";
import { standingOf } from "./standing.js";

const MAX_WAIT_SECONDS = 3600;
const PROGRESS_MS = 1000;
/** The official packages give up on a call after 8 or 10 forms. */
const MAX_FORMS = 6;

/** A run, and how long the call may wait for it. */
const waitSchema = z.object({ run: z.string(), seconds: z.number().min(0).max(MAX_WAIT_SECONDS) });
/** A call that had a form shown is made again, with this. */
const askedSchema = waitSchema.extend({ question: z.string(), forms: z.int() });
export type Wait = z.infer<typeof waitSchema>;

export function waitSeconds(usual: number): z.ZodDefault<z.ZodNumber> {
  return waitSchema.shape.seconds.default(usual).describe("The longest to wait for the run's end");
}

export interface Call {
  /** The client can put a question to its user. */
  canAsk: boolean;
  cancelled: AbortSignal;
}

interface Tool<Input extends z.ZodObject> {
  description: string;
  input: Input;
  onlyReads?: boolean;
  /** Gives the reply, or the run whose standing is the reply. */
  run(input: z.output<Input>, call: Call): Promise<string | Wait>;
}

export type AddTool = <Input extends z.ZodObject>(name: string, tool: Tool<Input>) => void;
type Reply = CallToolResult | InputRequiredResult;

function textReply(text: string): CallToolResult {
  return { content: [{ type: "text", text }] };
}

/** Until the run ends or has a question, or the time is up. */
async function waitFor({ run, seconds }: Wait, jobs: Jobs, { mcpReq }: ServerContext): Promise<void> {
  const hosted = jobs.get(run);
  const timeUp = new AbortController();
  const signal = AbortSignal.any([mcpReq.signal, timeUp.signal]);
  const progressToken = mcpReq._meta?.progressToken;
  let followed = "";
  const report = (): void => {
    if (progressToken === undefined) return;
    // The number must rise with each notice, and a count of agents may stand still for minutes.
    const params = {
      progressToken,
      progress: performance.now() / 1000,
      message: `Run ${run}: ${hosted?.progress ?? followed}`,
    };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => undefined);
  };
  const timers = [setTimeout(() => timeUp.abort(), seconds * 1000), setInterval(report, PROGRESS_MS)];
  try {
    if (hosted && !hosted.isOver) await hosted.wait(signal);
    else for await (const { result } of followRun(run, { signal })) followed = countByStatus(result.agents.slice(1));
  } finally {
    for (const timer of timers) clearTimeout(timer);
  }
}

async function attend(wait: Wait, forms: number, jobs: Jobs, context: ServerContext): Promise<Reply> {
  const startedAt = performance.now();
  await waitFor(wait, jobs, context);
  const question = jobs.get(wait.run)?.question;
  if (!question || forms >= MAX_FORMS) return textReply(await standingOf(wait.run, jobs));
  const seconds = Math.max(0, wait.seconds - (performance.now() - startedAt) / 1000);
  return inputRequired({
    inputRequests: { [question.id]: formFor(question) },
    requestState: JSON.stringify({ run: wait.run, seconds, question: question.id, forms: forms + 1 }),
  });
}

async function afterForm(state: string, jobs: Jobs, context: ServerContext): Promise<Reply> {
  const { question, forms, ...wait } = askedSchema.parse(JSON.parse(state));
  const decision = decisionIn(context.mcpReq.inputResponses, question);
  if (!decision) return textReply(await standingOf(wait.run, jobs));
  await jobs.get(wait.run)?.answer(question, decision);
  return attend(wait, forms, jobs, context);
}

function canShowForms({ server }: McpServer, { mcpReq }: ServerContext): boolean {
  // Since the protocol of 2026-07-28, each request says what its client can do.
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
  const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** Whatever a tool throws becomes a reply that is marked as an error. */
export function toolAdder(server: McpServer, jobs: Jobs): AddTool {
  return (name, tool) => {
    const { description, onlyReads = false } = tool;
    // An option that is passed over in silence would leave the caller thinking that it holds.
    const inputSchema: z.ZodObject = tool.input.strict();
    server.registerTool(
      name,
      { description, inputSchema, annotations: { readOnlyHint: onlyReads } },
      async (input, context) => {
        const state = context.mcpReq.requestState<string>();
        if (state !== undefined) return afterForm(state, jobs, context);
        const call = { canAsk: canShowForms(server, context), cancelled: context.mcpReq.signal };
        const outcome = await tool.run(input as Parameters<typeof tool.run>[0], call);
        return typeof outcome === "string" ? textReply(outcome) : attend(outcome, 0, jobs, context);
      },
    );
  };
}

/** A caller's text is never one of the user's `/name` commands, which may carry rights of their own. */
export function asPlainPrompt(text: string): string {
  return text.startsWith("/") ? ` ${text}` : text;
}

import { BYTES_PER_TOKEN } from "../base/text.js";
import type { InstructionChoices } from "../config/user-files.js";
import type { ModelInfo } from "../model/catalog.js";
import type { Connections } from "../model/provider.js";
import type { Policy } from "../policy/access.js";
import type { HookEvent } from "../policy/hooks/protocol.js";
import type { ProcessScope } from "../process/scope.js";
import type { Emit } from "./events.js";
import type { HostedTool } from "../tools/tool.js";
import type { AgentTranscript } from "../transcript/agent-transcript.js";
import type { Cause } from "../transcript/cause.js";
import type { TextBlock, ToolDefinition } from "../transcript/content.js";
import type { FinalStatus } from "../transcript/outcome.js";
import type { Host, Mailbox } from "./host.js";

/** What agents of one type, model and depth have in common. Plain data, sent to a thread once. */
export interface AgentSetup {
  runDir: string;
  model: ModelInfo;
  smallModel: ModelInfo;
  connections: Connections;
  effort: string | undefined;
  system: string;
  tools: ToolDefinition[];
  /** Its tools that live on the main thread. Those that `tools` leaves for a search to find have their `schema` here. */
  hostedTools: Map<string, Pick<HostedTool, "readOnly" | "asks"> & { schema?: Record<string, unknown> | undefined }>;
  /** The events that have hooks, so that no other costs a message. */
  hookEvents: Set<HookEvent>;
  /** Its tools that a PreToolUse hook may have a say on. */
  guardedTools: string[];
  /** Set when reading a file brings in the instruction files beside it. */
  instructionChoices: InstructionChoices | undefined;
  /** The model was a Task call's choice, so a refusal of it is the child's failure and not the run's. */
  modelIsOptional: boolean;
  /** Why the agent lacks a tool that it may well try. */
  withheld: Map<string, string>;
  policy: Policy;
  env: Record<string, string>;
  maxTurns: number;
  maxOutputTokens: number;
  maxRetries: number;
  mergeAttempts: number;
  stallMs: number;
  /** The cap on the report; the parent's answer has none. */
  reportBytes: number;
  deltas: boolean;
  /** It is the parent in a conversation, where a reply may end with work left, to ask the person. */
  inConversation: boolean;
}

export type WorkingEnvironment = Pick<AgentSetup, "policy" | "env">;

/** What is particular to one agent. */
export interface Assignment {
  id: string;
  /** The stem of its files' names and its calls' keys. */
  name: string;
  parentId: string | null;
  /** In a suite, the agent that heads its attempt. */
  headId?: string;
  type: string;
  /** In place of its setup's, for an agent that works in a copy. */
  environment?: WorkingEnvironment;
  /** The folder that its own stands in for: the user's in the parent's copy, or the run's for a reader on a worker. A path there means the same file here. */
  standsFor?: string | undefined;
  /** It has a copy of the files to itself, which is merged when it ends. */
  isolated: boolean;
  outputSchema: Record<string, unknown> | undefined;
  /** When it was last set to work again after an end; 0 if never. */
  continuedAt: number;
  /** The request for this turn went in a batch before the loop began here. */
  turnInBatch?: number | undefined;
  /** Its first message. */
  prompt: TextBlock[];
  /** The user's words, if that message is made from them and a hook wants to put them to a model. */
  userPrompt?: string | undefined;
  /** The file whose text that message is to hold, before its last block. */
  contentFile?: string | undefined;
  /** It starts from that agent's transcript, up to and with that record. */
  fork?: { agentName: string; reply: number };
}

/** Everything that the loop works with. */
export interface Agent extends Readonly<WorkingEnvironment> {
  readonly assignment: Assignment;
  readonly setup: AgentSetup;
  readonly transcript: AgentTranscript;
  readonly host: Host;
  processes: ProcessScope;
  readonly signal: AbortSignal;
  /** For events that need not keep their place among those of the loop. */
  readonly emit: Emit;
  /** Told that a Task call has streamed in, before its reply has ended. */
  readonly onTaskSeen?: (() => void) | undefined;
}

/** Why a loop ended, and what the agent has to show for it. */
export interface Ending {
  status: FinalStatus;
  cause: Cause | null;
  error: string | null;
  report: string;
  structuredOutput?: unknown;
}

export function windowOf({ setup: { model }, transcript }: Agent): number {
  const { window = model.window, learnedOf = model } = transcript.state.learned ?? {};
  // A resume may bring another model, or a server that has been given more room.
  return learnedOf.id === model.id && learnedOf.window === model.window ? Math.min(model.window, window) : model.window;
}

/** Bytes that may arrive at once, as results or as mail. What is left of the window is room to act on them. */
export function intakeBytes(agent: Agent): number {
  const window = windowOf(agent);
  const free = window - agent.transcript.state.conversation.tokens;
  return Math.floor(Math.max(free * 0.6, window * 0.05) * BYTES_PER_TOKEN);
}

export function mailboxOf(agent: Agent): Mailbox {
  return { read: agent.transcript.state.mailRead, maxBytes: intakeBytes(agent) };
}

import type * as z from "zod";
import type { WebSearch } from "../model/client.js";
import type { Access, Policy } from "../policy/access.js";
import type { ProcessScope } from "../process/scope.js";
import type { ToolDefinition } from "../transcript/content.js";
import type { Source } from "../transcript/outcome.js";
import type { Seen, SeenFile } from "../transcript/seen-files.js";
import type { FileChange } from "../transcript/run-records.js";

/** Something that agents on every thread take turns at: one file, or one of the run's shells. */
export type Resource = `file:${string}` | "shell";

/** What a call is about to change. */
export interface WatchRequest {
  /** The files and folders that it names, as real paths. */
  targets: string[];
  /** It may change others too. */
  anywhere?: boolean;
  /** It may change the repository's index. */
  stages?: boolean;
  /** Files to save that it does not name and that git would not find, as real paths. A folder's ends in a slash. */
  saved?: string[];
  /** Its words, which tell its changes from those of calls that run beside it. */
  hint?: string;
}

export interface Watched {
  changed: string[];
  /** Whether all that the call could have changed was looked at. */
  complete: boolean;
}

/** The part of the run that tools for files and shells ask things of. */
export interface LockHost {
  /** Resolves once the agent holds the resource. Rejects if the agent is stopped first. */
  lock(resource: Resource): Promise<void>;
  unlock(resource: Resource): void;
  /** Resolves once the files are saved for an undo. Undefined where the run keeps no record of them. */
  watch(request: WatchRequest): Promise<number | undefined>;
  /** Records what the call changed. If it `goesOn` in the background, it is watched until this is called again or the agent ends. */
  unwatch(id: number, goesOn?: boolean): Promise<Watched>;
}

export interface ToolContext<Host = LockHost> {
  readonly host: Host;
  /** Holds the working folder, against which relative paths resolve. */
  readonly policy: Policy;
  /** Aborted when the agent is stopped. */
  readonly signal: AbortSignal;
  /** The agent's subprocesses, which all end with it. */
  readonly processes: ProcessScope;
  /** The whole environment for subprocesses. It holds no model key. */
  readonly env: Readonly<Record<string, string>>;
  /** Model keys, to be masked in output that the tool saves itself. The loop removes them from what it returns. */
  readonly keys?: readonly string[];
  /** What the agent last saw of each file, by real path. */
  readonly seen: ReadonlyMap<string, SeenFile>;
  /** Bytes of text that this call's result may take. A tool cuts its output to fit, and says how to see more. */
  readonly maxBytes: number;
  /** Where this call may save output that does not fit. The folder exists, and the agent may read the file. */
  readonly outputPath: string;
  /** Names this call by its place in the run. It is the same after a resume. */
  readonly callKey: string;
  readonly toolUseId: string;
  /** For a Task call: how much of its prompt other calls of the reply begin with too. */
  readonly sharedChars?: number | undefined;
  /** Judges something more that the call turns out to need, asking if need be. Throws if it is denied. */
  require(access: Access): Promise<void>;
  /** One request to the small model, outside the conversation and paid from the same budgets. Throws if it fails. */
  consult(question: Consultation): Promise<{ text: string; sources: Source[] }>;
}

export interface Consultation {
  system: string;
  prompt: string;
  maxTokens: number;
  /** Lets the model use the API's own web search. */
  webSearch?: WebSearch;
}

export interface ToolImage {
  mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  base64: string;
}

export interface ToolOutput {
  /** What the model is told. */
  text: string;
  image?: ToolImage;
  isError?: boolean;
  /** The agent now knows this version of this file. */
  seen?: Seen;
  /** Files that the call changed, as real paths. */
  changed?: string[];
  /** The call may have changed files that `changed` does not list. */
  untracked?: boolean;
  /** What the call retrieved from the web. */
  sources?: Source[];
}

/** A tool that lives on the main thread, whichever agent calls it: one given in code, an MCP server's, or Skill. */
export interface HostedTool {
  readonly definition: ToolDefinition;
  /** It changes nothing, so it may run beside other calls, in read-only agents, and again after a crash. */
  readonly readOnly: boolean;
  /** A call needs a rule or an answer that allows it. */
  readonly asks: boolean;
  readonly timeoutMs: number;
  /** Checks its own input. `signal` is aborted at the timeout, and when the agent is stopped. */
  call(input: unknown, context: { signal: AbortSignal; agentId: string; toolUseId: string }): Promise<ToolOutput>;
}

export interface Tool<Input = unknown, Host = LockHost> {
  readonly name: string;
  readonly description: string;
  readonly input: z.ZodType<Input>;
  /** Whether the call may run beside others, and be run again after a crash. Others run alone, in order, once. */
  concurrent(input: Input): boolean | Promise<boolean>;
  access(input: Input, cwd: string): Access;
  /** What the call does, in a few words, without the tool's name: a path, a pattern, a command. */
  summarize(input: Input): string;
  /** What the call would do to a file, for a person who is asked about it. */
  preview?(input: Input, context: Pick<ToolContext, "policy" | "seen">): Promise<FileChange>;
  /** Anything thrown reaches the model as an error result with that message. */
  run(input: Input, context: ToolContext<Host>): Promise<ToolOutput>;
}

export async function withLock<Result>(
  host: LockHost,
  resource: Resource,
  work: () => Promise<Result>,
): Promise<Result> {
  await host.lock(resource);
  try {
    return await work();
  } finally {
    host.unlock(resource);
  }
}

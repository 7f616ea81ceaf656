import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { hashOf } from "../../config/trust/review.js";
import { Denied } from "../../loop/authorize.js";
import { Paused } from "../../loop/host.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Cause } from "../../transcript/cause.js";
import { StorageError } from "../../transcript/jsonl.js";
import type { ResultRecord } from "../../transcript/workflow-records.js";
import { findWorkflow } from "../../workflow/catalog.js";
import { type Call, type CallOf, callSchema } from "../../workflow/messages.js";
import { parseScript } from "../../workflow/script.js";
import { TooManyAgents } from "../delegation.js";
import { AgentCalls } from "./agent-calls.js";
import { Changes, wasWrittenSince } from "./changes.js";
import type { CallResult, WorkflowContext } from "./context.js";
import { budgetOf, InRecordedOrder, storeValue } from "./results.js";
import { glob, read, shell } from "./tool-calls.js";

const MAX_CALLS = 1_000_000;
/** The most that a timer can hold. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const TOOL_NAMES: Record<string, string> = { agent: "Task", sh: "Bash", read: "Read", glob: "Glob", workflow: "Read" };

type Request = { type: string; [field: string]: unknown };

export interface OpenCall<Owner> {
  readonly owner: Owner;
  readonly id: number;
  readonly key: string;
  /** For `workflow()`, whose result is the script to start. */
  readonly nested: { args?: unknown; phase?: string } | undefined;
  readonly timerMs: number | undefined;
  isCancelled: boolean;
  cancel(): void;
}

interface Listener {
  onResult(): void;
  onLimit(cause: Cause, error: string): void;
}

/** How a call is shown has no bearing on what it is. */
function identityOf({ phase: _phase, options, ...rest }: Request): unknown {
  const { label: _label, phase: _itsPhase, ...bearing } = (options ?? {}) as Record<string, unknown>;
  return [rest, bearing];
}

/** The calls of one pass. Each gets its result from this pass's records, or from an earlier pass, or by running. */
export class Calls<Owner> {
  readonly #context: WorkflowContext;
  readonly #listener: Listener;
  readonly #changes = new Changes();
  readonly #agents: AgentCalls;
  readonly #counts = new Map<string, number>();
  readonly #recorded = new InRecordedOrder<OpenCall<Owner>>();
  /** From earlier passes. Each is recorded anew when its turn comes. */
  readonly #kept = new InRecordedOrder<OpenCall<Owner>>();
  /** Agents that completed in an earlier pass. It takes their transcripts to tell whether that still holds. */
  readonly #unsorted: { call: OpenCall<Owner>; request: Request; earlier: ResultRecord }[] = [];
  readonly #running = new Set<OpenCall<Owner>>();
  readonly #toolCalls = new Set<Promise<void>>();
  readonly #timers = new Map<OpenCall<Owner>, NodeJS.Timeout>();
  #opened = 0;
  #isClosed = false;

  constructor(context: WorkflowContext, listener: Listener) {
    this.#context = context;
    this.#listener = listener;
    this.#agents = new AgentCalls(context, this.#changes);
  }

  open(owner: Owner, id: number, request: Request): OpenCall<Owner> {
    const { flow } = this.#context;
    const hash = hashOf(identityOf(request)).slice(0, 20);
    const count = this.#counts.get(hash) ?? 0;
    this.#counts.set(hash, count + 1);
    const phase = typeof request.phase === "string" ? request.phase : undefined;
    const call: OpenCall<Owner> = {
      owner,
      id,
      key: `${hash}.${count}`,
      nested: request.type === "workflow" ? { args: request.args, phase } : undefined,
      timerMs: request.type === "timer" ? Math.min(Number(request.ms), MAX_TIMER_MS) : undefined,
      isCancelled: false,
      cancel: () => {
        call.isCancelled = true;
        clearTimeout(this.#timers.get(call));
        this.#timers.delete(call);
      },
    };
    const last = flow.results.get(call.key);
    if (++this.#opened > MAX_CALLS)
      this.#listener.onLimit("script_limit", `The script made more than ${MAX_CALLS} calls.`);
    else if (last && last.n > flow.pass.n) {
      this.#recorded.add(call, last);
      this.#agents.takeUp(call.key);
    } else if (request.type !== "agent" && !call.nested && last && this.#holds(call, last)) this.#kept.add(call, last);
    else if (call.timerMs !== undefined) this.#startTimer(call);
    else if (request.type === "agent" && last && !last.failed) this.#unsorted.push({ call, request, earlier: last });
    else this.#start(call, request);
    return call;
  }

  /** To be awaited before `next`, so that results that are kept come in their old order. */
  async sorted(): Promise<void> {
    for (const { call, request, earlier } of this.#unsorted.splice(0)) {
      const standing = await this.#agents.standingOf(call.key, earlier);
      if (standing === "holds") this.#kept.add(call, earlier);
      else this.#start(call, request, standing === "outdated");
    }
  }

  /** The next result that the script is to get, if there is one yet. */
  next(): { call: OpenCall<Owner>; result: ResultRecord } | undefined {
    for (;;) {
      const next = this.#recorded.take();
      if (next) this.#changes.add(next.result);
      if (next && !next.call.isCancelled) return next;
      if (next) continue;
      const { call, result } = this.#kept.take() ?? {};
      if (!call || !result) return undefined;
      // It may be the time limit of a call that is running again, and must give that its time.
      if (call.timerMs !== undefined && this.#running.size > 0) this.#startTimer(call);
      else this.#record(call, result);
    }
  }

  async close(): Promise<Set<AgentNode>> {
    this.#isClosed = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    const awaited = this.#agents.close();
    this.#context.agent.rejectWaits(new Paused("The script has ended."));
    await Promise.all(this.#toolCalls);
    return awaited;
  }

  #holds({ key }: OpenCall<Owner>, earlier: ResultRecord): boolean {
    const { flow, folder } = this.#context;
    if (earlier.failed || flow.openCommands.has(key) || this.#changes.outdate(earlier, earlier.reads)) return false;
    return !wasWrittenSince(flow.pass.at, earlier.reads, folder.caller.policy.cwd);
  }

  #startTimer(call: OpenCall<Owner>): void {
    if (call.isCancelled) return;
    const fire = (): void => {
      this.#timers.delete(call);
      this.#record(call, {});
    };
    this.#timers.set(call, setTimeout(fire, call.timerMs));
  }

  #start(call: OpenCall<Owner>, request: Request, isOutdated = false): void {
    this.#running.add(call);
    const isAgent = request.type === "agent";
    const done: Promise<void> = this.#perform(call.key, request, isOutdated)
      .catch((error: unknown) => this.#failure(call, request, error))
      .then((result) => {
        this.#running.delete(call);
        this.#toolCalls.delete(done);
        if (result && !(isAgent && this.#isClosed)) this.#record(call, result);
      });
    if (!isAgent) this.#toolCalls.add(done);
  }

  async #perform(key: string, request: Request, isOutdated: boolean): Promise<CallResult> {
    const parsed = callSchema.safeParse(request);
    if (!parsed.success) {
      const { path, message } = parsed.error.issues[0] as { path: PropertyKey[]; message: string };
      throw new Error(`${request.type}(): ${path.join(".")}: ${message}.`);
    }
    const call = parsed.data as Exclude<Call, { type: "timer" }>;
    switch (call.type) {
      case "agent":
        return this.#agents.run(call, key, isOutdated);
      case "sh":
        return shell(this.#context, call, key);
      case "read":
        return read(this.#context, call, key);
      case "glob":
        return glob(this.#context, call, key);
      case "workflow":
        return this.#load(call, key);
    }
  }

  async #load({ target }: CallOf<"workflow">, key: string): Promise<CallResult> {
    const { file, source } =
      typeof target === "string"
        ? await findWorkflow(target, this.#context.run.plan.files.workflows)
        : parseScript({
            file: target.scriptPath,
            source: String((await read(this.#context, { path: target.scriptPath }, key)).value),
          });
    return { value: { file, source } };
  }

  /** Nothing if the call was only cut off, and is to be made again at a resume. */
  #failure({ key }: OpenCall<Owner>, request: Request, error: unknown): CallResult | undefined {
    const { run, agent } = this.#context;
    if (error instanceof StorageError) run.pause("storage", error.message);
    if (error instanceof TooManyAgents) this.#listener.onLimit("max_agents", error.forScript);
    if ([Paused, StorageError, TooManyAgents].some((kind) => error instanceof kind) || agent.signal.aborted)
      return undefined;
    const { type, command, path, pattern, prompt } = request;
    const input = { command, file_path: path, pattern, prompt };
    const denial =
      error instanceof Denied ? { ...error.denial, tool: TOOL_NAMES[type] ?? type, toolUseId: key, input } : undefined;
    const flag = denial?.flag ? ` To allow it: ${denial.flag}` : "";
    const message = denial ? `Permission denied. ${denial.reason}${flag}` : messageOf(error);
    const failure =
      type === "agent" || type === "workflow" ? `one that could not start (${oneLine(message, 200)})` : undefined;
    return { error: message, failed: true, denial, failure };
  }

  #record(call: OpenCall<Owner>, result: CallResult | ResultRecord): void {
    const { run, agent, flow } = this.#context;
    const { total, spent } = budgetOf(run.state, run.plan.settings.maxBudgetTokens);
    const about = { type: "workflow_result", agentId: agent.node.id, call: call.key } as const;
    try {
      if ("n" in result) {
        const { n, at: _at, budget, ...rest } = result;
        // The script must see as little spent as it did then, or a loop on `budget` would end before it got here.
        run.record({ ...rest, keptFrom: rest.keptFrom ?? n, budget: { total, spent: budget.spent } });
      } else
        run.record({
          ...about,
          ...result,
          value: undefined,
          ...storeValue(run.dir, result.value),
          budget: { total, spent },
        });
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      return run.pause("storage", error.message);
    }
    this.#recorded.add(call, flow.results.get(call.key) as ResultRecord);
    this.#listener.onResult();
  }
}

import { type Attributes, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Settlement } from "../../loop/host.js";
import { providerOf } from "../../model/providers.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Warn } from "../../transcript/jsonl.js";
import type { RunState } from "../../transcript/run-state.js";
import { promptTokens } from "../../transcript/usage.js";
import type { RunEvent } from "./events.js";
import { openTraceExport, type TraceExport } from "./tracing-export.js";

function finish(span: Span | undefined, errorType: string | undefined, attributes: Attributes = {}): void {
  if (errorType) span?.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
  span?.setAttributes(attributes).end();
}

/** GenAI spans for a run. All are made on the main thread, from what it hears, so they nest rightly across threads. */
export class Tracing {
  readonly #state: RunState;
  readonly #export: TraceExport;
  readonly #withContent = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === "true";
  readonly #run: Span;
  /** Kept after their end, as a background child may start later than that. */
  readonly #agents = new Map<string, Span>();
  readonly #callsWithChildren = new Map<string, Span>();
  /** Open calls, by agent and then by key. */
  readonly #calls = new Map<string, Map<string, Span>>();
  readonly #requests = new Map<number, Span>();

  static async open(state: RunState, warn: Warn): Promise<Tracing | undefined> {
    const opened = await openTraceExport(warn);
    return opened && new Tracing(state, opened);
  }

  private constructor(state: RunState, opened: TraceExport) {
    this.#state = state;
    this.#export = opened;
    this.#run = this.#start("invoke_workflow", state.header.kind, undefined, {});
  }

  onEvent(event: RunEvent): void {
    switch (event.type) {
      case "agent_start":
        return this.#startAgent(this.#state.agents.get(event.agentId) as AgentNode);
      case "agent_end": {
        for (const call of this.#calls.get(event.agentId)?.values() ?? []) finish(call, event.status);
        this.#calls.delete(event.agentId);
        const span = this.#agents.get(event.agentId);
        const facts = {
          "brood.status": event.status,
          "brood.cost_usd": event.costUsd ?? undefined,
          ...this.#content("brood.report", event.summary),
        };
        return span?.isRecording()
          ? finish(span, event.status === "completed" ? undefined : event.status, facts)
          : undefined;
      }
      case "tool_call": {
        const facts = {
          "gen_ai.tool.name": event.name,
          "gen_ai.tool.call.id": event.toolUseId,
          ...this.#content("gen_ai.tool.call.arguments", JSON.stringify(event.input)),
        };
        const calls = this.#calls.get(event.agentId) ?? new Map<string, Span>();
        this.#calls.set(
          event.agentId,
          calls.set(event.callKey, this.#start("execute_tool", event.name, this.#agents.get(event.agentId), facts)),
        );
        return;
      }
      case "tool_result": {
        const span = this.#calls.get(event.agentId)?.get(event.callKey);
        this.#calls.get(event.agentId)?.delete(event.callKey);
        if (span && this.#state.batches.has(event.callKey)) this.#callsWithChildren.set(event.callKey, span);
        return finish(span, event.denied ? "denied" : event.isError ? "tool_error" : undefined);
      }
      default:
        return;
    }
  }

  requestStarted(permit: number, node: AgentNode, model: string, maxTokens: number): void {
    const facts = {
      "gen_ai.provider.name": providerOf(model).name,
      "gen_ai.request.model": model,
      "gen_ai.request.max_tokens": maxTokens,
    };
    this.#requests.set(permit, this.#start("chat", model, this.#agents.get(node.id), facts, SpanKind.CLIENT));
  }

  requestEnded(permit: number, settlement: Settlement): void {
    const span = this.#requests.get(permit);
    this.#requests.delete(permit);
    if ("fault" in settlement) return finish(span, settlement.fault);
    const { usage, stopReason, costUsd } = settlement;
    finish(span, undefined, {
      "gen_ai.response.finish_reasons": [stopReason],
      "gen_ai.usage.input_tokens": promptTokens(usage),
      "gen_ai.usage.output_tokens": usage.output_tokens,
      "gen_ai.usage.cache_read.input_tokens": usage.cache_read_input_tokens,
      "gen_ai.usage.cache_creation.input_tokens": usage.cache_creation_input_tokens,
      "brood.cost_usd": costUsd ?? undefined,
    });
  }

  /** Resolves when every span has been sent, or could not be. */
  close(status: string): Promise<void> {
    finish(this.#run, status === "completed" ? undefined : status, { "brood.status": status });
    return this.#export.close();
  }

  #startAgent(node: AgentNode): void {
    const { id, parent, batch, spawn, number, item } = node;
    const key = batch?.key ?? "";
    const above =
      parent &&
      (this.#calls.get(parent.id)?.get(key) ?? this.#callsWithChildren.get(key) ?? this.#agents.get(parent.id));
    const name = spawn?.agentType ?? "root";
    const facts = {
      "gen_ai.agent.id": id,
      "gen_ai.agent.name": name,
      "gen_ai.request.model": this.#state.modelFor(node),
      "brood.agent.number": number,
      ...this.#content("gen_ai.agent.description", spawn?.description),
      ...this.#content("brood.item", item),
    };
    this.#agents.set(id, this.#start("invoke_agent", name, above, facts));
  }

  #content(name: string, text: string | undefined): Attributes {
    return this.#withContent ? { [name]: text } : {};
  }

  #start(
    operation: string,
    subject: string,
    parent: Span | undefined,
    facts: Attributes,
    kind = SpanKind.INTERNAL,
  ): Span {
    const { tracer, outer } = this.#export;
    const above = parent ?? (this.#run as Span | undefined);
    const attributes = {
      "gen_ai.operation.name": operation,
      "gen_ai.conversation.id": this.#state.header.id,
      ...facts,
    };
    return tracer.startSpan(
      `${operation} ${subject}`,
      { kind, attributes },
      above ? trace.setSpan(outer, above) : outer,
    );
  }
}

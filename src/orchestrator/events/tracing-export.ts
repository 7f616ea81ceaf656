import { type Context, ROOT_CONTEXT, type Tracer, trace } from "@opentelemetry/api";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import { messageOf } from "../../base/errors.js";
import type { Warn } from "../../transcript/jsonl.js";

/** The SDK's own default drops spans when a thousand children answer at once. */
const QUEUED_SPANS = 65_536;

export interface TraceExport {
  tracer: Tracer;
  /** The span of whatever started brood, if `TRACEPARENT` names one. */
  outer: Context;
  close(): Promise<void>;
}

function outerContext(): Context {
  const [, traceId, spanId, flags] =
    /^00-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/.exec(process.env.TRACEPARENT ?? "") ?? [];
  if (!traceId || !spanId) return ROOT_CONTEXT;
  return trace.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId,
    traceFlags: Number.parseInt(flags ?? "", 16),
    isRemote: true,
  });
}

/** A provider of the run's own, so that a program which embeds brood keeps its global one. Nothing if it cannot work. */
export async function openTraceExport(warn: Warn): Promise<TraceExport | undefined> {
  const { env } = process;
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  if (protocol !== "http/json" && protocol !== "http/protobuf") {
    warn(`No traces are sent: brood speaks OTLP as http/protobuf or http/json, not ${protocol}.`);
    return undefined;
  }
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  const otlp = new OTLPTraceExporter();
  let failure: unknown;
  const exporter: SpanExporter = {
    export: (spans, done) =>
      otlp.export(spans, (result) => {
        failure ??= result.error;
        done(result);
      }),
    shutdown: () => otlp.shutdown(),
  };
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "brood" }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [
      new BatchSpanProcessor(exporter, { maxQueueSize: Number(env.OTEL_BSP_MAX_QUEUE_SIZE) || QUEUED_SPANS }),
    ],
  });
  return {
    tracer: provider.getTracer("brood"),
    outer: outerContext(),
    async close() {
      await provider.shutdown().catch((error: unknown) => {
        failure ??= error;
      });
      if (failure) warn(`Some traces could not be sent: ${messageOf(failure) || "the collector does not answer"}`);
    },
  };
}

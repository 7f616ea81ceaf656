import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, onTestFinished, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, task } from "../support/scene.js";

async function collector(status = 200) {
  const received: { type: unknown; body: string }[] = [];
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      received.push({ type: request.headers["content-type"], body: body.toString() });
      response.writeHead(status).end();
    });
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const spans = () => received.flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans);
  return { received, spans, env, json: { ...env, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" } };
}

function script(request: ScriptedRequest) {
  if (request.index === 0) return { error: { status: 529 } };
  if (request.prompt === "SECRET lead") return delegating(task("SECRET middle"))(request);
  if (request.prompt === "SECRET middle")
    return request.turn === 0
      ? { calls: [task("SECRET leaf", { subagent_type: "explore", run_in_background: true })], firstByteMs: 20 }
      : "SECRET waiting";
  return {
    ...(request.turn === 0 ? { calls: [call("Read", { file_path: "SECRET-missing" })] } : { text: "SECRET report" }),
    firstByteMs: 200,
  };
}

test("spans nest across threads, count what was billed, and hold no prompt text", async () => {
  const { spans, received, json } = await collector();
  const { command, server } = await scene(script);
  const [traceId, outer] = ["a".repeat(32), "b".repeat(16)];
  await command(["run", "SECRET lead", "--concurrency", "1"], {
    env: { ...json, TRACEPARENT: `00-${traceId}-${outer}-01` },
  });

  const all = spans();
  const pathOf = (span: (typeof all)[0]): string =>
    span.parentSpanId === outer
      ? span.name
      : `${pathOf(all.find(({ spanId }) => spanId === span.parentSpanId))} > ${span.name}`;
  const root = "invoke_workflow run > invoke_agent root";
  const middle = `${root} > execute_tool Task > invoke_agent general-purpose`;
  const leaf = `${middle} > execute_tool Task > invoke_agent explore`;
  expect(new Set(all.map(pathOf))).toEqual(
    new Set([
      "invoke_workflow run",
      ...[root, middle].flatMap((agent) => [agent, `${agent} > execute_tool Task`]),
      `${root} > chat claude-opus-5-6`,
      ...[middle, leaf].map((agent) => `${agent} > chat claude-sonnet-5-6`),
      leaf,
      `${leaf} > execute_tool Read`,
    ]),
  );
  expect(new Set(all.map((span) => span.traceId))).toEqual(new Set([traceId]));
  const valuesOf = (name: string) =>
    all.flatMap(({ attributes }) =>
      attributes.flatMap(({ key, value }: { key: string; value: object }) =>
        key === name ? Object.values(value) : [],
      ),
    );
  expect(all.filter(({ name }) => name.startsWith("chat"))).toHaveLength(server.requests.length);
  expect(valuesOf("gen_ai.usage.output_tokens").reduce((sum, tokens) => sum + Number(tokens), 0)).toBe(
    server.totals().usage.output_tokens,
  );
  expect(valuesOf("error.type")).toEqual(["server", "tool_error"]);
  expect(JSON.stringify(received)).not.toContain("SECRET");
});

test("protobuf is the default, and content is sent only when it is asked for", async () => {
  fullOnly();
  const { received, env } = await collector();
  const { command } = await scene(script);
  await command(["run", "SECRET lead"], {
    env: { ...env, OTEL_SERVICE_NAME: "nightly", OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" },
  });
  expect(received[0]?.type).toBe("application/x-protobuf");
  expect(received.map(({ body }) => body).join()).toMatch(/nightly[^]*SECRET report/);
});

test.each([{ OTEL_SDK_DISABLED: "true" }, { OTEL_TRACES_EXPORTER: "none" }])("%o sends nothing", async (off) => {
  const { received, env } = await collector();
  const { command } = await scene(() => "fine");
  expect([(await command(["run", "p"], { env: { ...env, ...off } })).code, received]).toEqual([0, []]);
});

test("a collector that refuses the spans costs a warning, and not the run", async () => {
  const { env } = await collector(400);
  const { command } = await scene(() => "fine");
  expect(await command(["run", "p"], { env })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("traces could not be sent"),
  });
});

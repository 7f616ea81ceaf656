import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { Recent } from "../base/recent.js";
import { oneLine } from "../base/text.js";
import { parseOptions } from "../config/options.js";
import { answer, type ControlRequest, controlRequestSchema, send, setLimits, stop } from "../runs/control.js";
import { parseLimitChanges } from "../runs/limits.js";
import { readOutputPage } from "../runs/saved-output.js";
import { search } from "../runs/search.js";
import { listRuns } from "../runs/run-list.js";
import { findRun, type StoreOptions } from "../runs/stored-runs.js";
import { clipEntry } from "./clip.js";
import { type Hit, type HitPage, HITS_PER_PAGE, type RunList } from "./protocol.js";
import { RunReader } from "./run-reader.js";
import type { TranscriptIndex } from "./transcript-index.js";

const RUNS_KEPT = 8;
const MAX_BODY_BYTES = 4 * 1024 * 1024;

const limitBody = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError: () => Response.json({ error: `The request is over ${MAX_BODY_BYTES / 2 ** 20} MiB.` }, { status: 413 }),
});

const count = z.coerce.number().int().min(0);
const placeSchema = z.object({
  attempt: count.min(1).default(1),
  page: count.min(1).optional(),
  turn: count.optional(),
  after: count.default(0),
  record: count.optional(),
});

function control(run: string, request: ControlRequest, store: StoreOptions): Promise<object> {
  switch (request.type) {
    case "answer":
      return answer(run, request.decision, { ...store, id: request.id });
    case "send":
      return send(run, request.agent, request.text, { ...store, id: request.id });
    case "stop":
      return stop(run, request.agent, store);
    case "limits":
      return setLimits(run, parseLimitChanges(request.limits), store);
  }
}

/** The routes under `/api`. */
export function api(store: StoreOptions): Hono {
  const readers = new Recent<RunReader>(RUNS_KEPT);

  async function readerOf(context: Context): Promise<RunReader> {
    const dir = findRun(context.req.param("run") ?? "", store);
    const reader = readers.get(dir, () => new RunReader(dir));
    await reader.refresh();
    return reader;
  }

  async function transcriptOf(
    context: Context,
  ): Promise<z.infer<typeof placeSchema> & { index: TranscriptIndex; live: boolean }> {
    const place = parseOptions(placeSchema, context.req.query());
    const reader = await readerOf(context);
    const index = reader.transcript(context.req.param("agent") ?? "", place.attempt);
    return { ...place, index, live: reader.feed.live };
  }

  function found<Value>(value: Value | undefined): Value {
    if (value === undefined) throw new UsageError("The run no longer holds that.");
    return value;
  }

  return new Hono()
    .get("/runs", async () => {
      const warnings: string[] = [];
      const runs = await listRuns({ home: store.home, onWarning: (message) => warnings.push(message) });
      const brief = runs.map((run) => ({
        ...run,
        status: run.killed ? ("killed" as const) : run.status,
        prompt: oneLine(run.prompt, 300),
      }));
      return Response.json({ runs: brief, warnings } satisfies RunList);
    })
    .get("/runs/:run", async (context) => {
      const { feed } = await readerOf(context);
      return Response.json(feed.update(context.req.query("cursor")));
    })
    .get("/runs/:run/search", async (context) => {
      const { page = 1 } = parseOptions(placeSchema, context.req.query());
      const range = { skip: (page - 1) * HITS_PER_PAGE, limit: HITS_PER_PAGE, count: true };
      const all = search(context.req.query("text") ?? "", { ...store, ...range, run: context.req.param("run") });
      const hits: Hit[] = [];
      for await (const { agent_id: agentId, attempt, turn, record, where, part, nth, excerpt, match } of all) {
        const pieces: Hit["excerpt"] = [excerpt.slice(0, match[0]), excerpt.slice(...match), excerpt.slice(match[1])];
        hits.push({ agentId, attempt, turn, record, where, part, nth, excerpt: pieces });
      }
      return Response.json({ hits, total: all.total } satisfies HitPage);
    })
    .get("/runs/:run/agents/:agent", async (context) => {
      return Response.json((await readerOf(context)).detail(context.req.param("agent")));
    })
    .get("/runs/:run/agents/:agent/workflow", async (context) => {
      const { after } = parseOptions(placeSchema, context.req.query());
      return Response.json(found((await readerOf(context)).workflow(context.req.param("agent"), after)));
    })
    .get("/runs/:run/agents/:agent/transcript", async (context) => {
      const { index, live, after, ...spot } = await transcriptOf(context);
      const whole = index.page(spot, live, after);
      return Response.json({ ...whole, entries: whole.entries.map(clipEntry) });
    })
    .get("/runs/:run/agents/:agent/entry", async (context) => {
      const { index, record = 0 } = await transcriptOf(context);
      return Response.json(found(index.entry(record)));
    })
    .get("/runs/:run/agents/:agent/output", async (context) => {
      const { index, record = 0, page = 1 } = await transcriptOf(context);
      const path = found(index.outputPath(record));
      return Response.json(found(readOutputPage(path, page)));
    })
    .post("/runs/:run/control", limitBody, async (context) => {
      const request = parseOptions(controlRequestSchema, await context.req.json().catch(() => ({})));
      return Response.json(await control(context.req.param("run"), request, store));
    });
}

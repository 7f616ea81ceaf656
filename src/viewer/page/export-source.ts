import { excerptOf, literalPattern, type Match, Matcher } from "../../transcript/matches.js";
import {
  exportIds,
  type Hit,
  type HitPage,
  HITS_PER_PAGE,
  type OutputPage,
  pageOf,
  type RunUpdate,
  type TranscriptPage,
} from "../protocol.js";
import { parseVisibly, type DataSource } from "./source.js";

async function jsonIn(id: string): Promise<string> {
  const packed = document.getElementById(id)?.textContent;
  if (!packed) throw new Error("This export does not hold that.");
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function unpack<Value>(id: string): Promise<Value> {
  return parseVisibly(await jsonIn(id));
}

type Found = Pick<Hit, "turn" | "record"> & { matches: Iterable<Match> };

/** It searches the text as it was stored, as the server does. */
async function* findIn(agent: string, attempt: number, pattern: RegExp): AsyncGenerator<Found> {
  const matcher = new Matcher(pattern);
  const { entries } = JSON.parse(await jsonIn(exportIds.transcript(agent, attempt))) as TranscriptPage;
  for (const { n, turn, record, hasOutput } of entries) {
    yield { turn, record: n, matches: matcher.inRecord(record) };
    if (!hasOutput) continue;
    const inPage = matcher.inOutputOf(record);
    const idOf = (page: number): string => exportIds.output(agent, attempt, n, page);
    for (let page = 1; document.getElementById(idOf(page)); page++)
      yield { turn, record: n, matches: inPage(JSON.parse(await jsonIn(idOf(page))) as OutputPage) };
  }
}

async function search({ rows }: RunUpdate, text: string, page: number): Promise<HitPage> {
  const pattern = literalPattern(text);
  const hits: Hit[] = [];
  let total = 0;
  for (const { id: agentId, attempt: latest } of rows) {
    for (let attempt = latest; attempt > 0; attempt--) {
      for await (const { matches, ...place } of findIn(agentId, attempt, pattern)) {
        for (const { where, part, nth, found } of matches) {
          if (Math.ceil(++total / HITS_PER_PAGE) !== page) continue;
          hits.push({ agentId, attempt, ...place, where, part, nth, excerpt: excerptOf(found) });
        }
      }
    }
  }
  return parseVisibly(JSON.stringify({ hits, total }));
}

/** Nothing, unless this page is an export. */
export async function exportSource(): Promise<DataSource | undefined> {
  if (!document.getElementById(exportIds.run)) return undefined;
  const update = await unpack<RunUpdate>(exportIds.run);
  const refuse = (): Promise<never> => Promise.reject(new Error("An export is a copy of one run, and only shows it."));
  return {
    exportedRun: update.run.id,
    runs: refuse,
    control: refuse,
    // An export's entries are never clipped.
    entry: refuse,
    run: () => Promise.resolve(update),
    agent: (_run, agent) => unpack(exportIds.agent(agent)),
    // It is asked for once, as an export never changes.
    workflow: (_run, agent) => unpack(exportIds.workflow(agent)),
    output: ({ agent, attempt }, record, page) => unpack(exportIds.output(agent, attempt, record, page)),
    search: (_run, text, page) => search(update, text, page),
    async transcript(of, spot, after) {
      const { entries, ...whole } = await unpack<TranscriptPage>(exportIds.transcript(of.agent, of.attempt));
      const page = pageOf(entries, spot);
      return { ...whole, page, entries: entries.filter((entry) => entry.page === page && entry.n > after) };
    },
  };
}

import { literalPattern, matcherOf } from "../../transcript/matches.js";
import { type ExportedTranscript, exportIds, type Hit, MAX_HITS, pageOf, type RunUpdate } from "../protocol.js";
import { type Attempt, parseVisibly, type DataSource } from "./source.js";

async function unpack<Value>(id: string): Promise<Value> {
  const packed = document.getElementById(id)?.textContent;
  if (!packed) throw new Error("This export does not hold that.");
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return parseVisibly(await new Response(stream).text());
}

function transcriptOf({ agent, attempt }: Omit<Attempt, "run">): Promise<ExportedTranscript> {
  return unpack(exportIds.transcript(agent, attempt));
}

async function search({ rows }: RunUpdate, text: string): Promise<Hit[]> {
  const pattern = literalPattern(text);
  const hits: Hit[] = [];
  for (const { id: agentId, attempt } of rows) {
    const matchesIn = matcherOf(pattern);
    for (const { n, turn, record } of (await transcriptOf({ agent: agentId, attempt })).entries) {
      for (const match of matchesIn(record)) hits.push({ agentId, turn, record: n, ...match });
      if (hits.length >= MAX_HITS) return hits.slice(0, MAX_HITS);
    }
  }
  return hits;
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
    output: async (of, record) => (await transcriptOf(of)).outputs[record] ?? "",
    search: (_run, text) => search(update, text),
    async transcript(of, spot, after) {
      const { entries, ...whole } = await transcriptOf(of);
      const page = pageOf(entries, spot);
      return { ...whole, page, entries: entries.filter((entry) => entry.page === page && entry.n > after) };
    },
  };
}

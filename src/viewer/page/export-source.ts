import {
  type AgentRecord,
  type ExportedTranscript,
  exportIds,
  type Hit,
  MOST_HITS,
  pageOf,
  type RunUpdate,
} from "../protocol.js";
import { type Attempt, parseVisibly, type Source } from "./source.js";

const CONTEXT_CHARS = 60;
const BOOKKEEPING = new Set(["type", "id", "tool_use_id", "signature", "source", "data"]);

function wordsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => (BOOKKEEPING.has(key) ? [] : wordsIn(inner)));
}

function passageOf(record: AgentRecord): [where: string, text: string] {
  if (record.type === "end") return ["report", record.error ?? ""];
  if (record.type === "retry") return ["retry", record.message];
  if (record.type === "side_reply") return ["small_model", record.text];
  const where = record.type === "user" ? record.kind.replace("prompt", "brief") : record.type.replace("tool_", "");
  return [where, "content" in record ? wordsIn(record.content).join("\n") : ""];
}

function excerptOf({ input, index, 0: found }: RegExpExecArray): Hit["excerpt"] {
  const end = index + found.length;
  return [input.slice(Math.max(0, index - CONTEXT_CHARS), index), found, input.slice(end, end + CONTEXT_CHARS)];
}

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
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
  const hits: Hit[] = [];
  for (const { id: agentId, attempt } of rows) {
    for (const { n, turn, record } of (await transcriptOf({ agent: agentId, attempt })).entries) {
      const [where, passage] = passageOf(record);
      const found = pattern.exec(passage);
      if (found) hits.push({ agentId, turn, record: n, where, excerpt: excerptOf(found) });
      if (hits.length === MOST_HITS) return hits;
    }
  }
  return hits;
}

/** Nothing, unless this page is an export. */
export async function exportSource(): Promise<Source | undefined> {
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

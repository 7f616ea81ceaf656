import { callKeyOf, REPORTING_TOOLS } from "../tools/task.js";
import { type AgentRecord, type AgentRecordOf, agentRecordSchema } from "../transcript/agent-records.js";
import { resultText, textOf } from "../transcript/block-text.js";
import { runPaths } from "../transcript/run-paths.js";
import {
  type Compaction,
  type Entry,
  type Position,
  pageOf,
  type Spot,
  type Told,
  type TranscriptPage,
} from "./protocol.js";
import { readSavedOutput } from "./saved-output.js";
import { Tail } from "./tail.js";

const TURNS_PER_PAGE = 40;
const REPORT = /^<report id="(\w+)".*(?:\/>$|>$[\s\S]*?^<\/report>$)/gm;
const REPORTS_FILE = /^The reports do not fit your context\. .*\/([^/]+)-reports\.md$/m;

interface Place extends Position {
  offset: number;
  /** The file in `outputs/` that the record points to. */
  output?: { name: string; headId: string | undefined };
}

function positionOf({ n, page, turn }: Position): Position {
  return { n, page, turn };
}

/** Where each record of one transcript lies, so that a page of it can be read without the rest. */
export class TranscriptIndex {
  readonly #dir: string;
  readonly #name: string;
  readonly #tail: Tail<AgentRecord>;
  readonly #places = new Map<number, Place>();
  readonly #compactions: Compaction[] = [];
  /** By a child's id; or by a call's key, when the reports of its children did not fit. */
  readonly #told = new Map<string, Told[]>();
  #page = 1;
  #replies = 0;
  #turns = 0;
  #lastReply = 0;

  constructor(dir: string, name: string) {
    this.#dir = dir;
    this.#name = name;
    this.#tail = new Tail(runPaths.transcript(dir, name), agentRecordSchema);
  }

  refresh(): this {
    for (const [record, offset] of this.#tail.read()) this.#add(record, offset);
    return this;
  }

  /** The entries of the page that holds `spot`, or of all pages, that come after record `after`. */
  page(spot: Spot | "all", live: boolean, after = 0): TranscriptPage {
    const places = [...this.#places.values()];
    const page = spot === "all" ? 1 : pageOf(places, spot);
    const wanted = places.filter((place) => place.n > after && (spot === "all" || place.page === page));
    return {
      page,
      pages: this.#page,
      compactions: this.#compactions,
      warnings: this.#tail.warnings(live),
      entries: wanted.flatMap(({ n }) => this.entry(n) ?? []),
    };
  }

  entry(n: number): Entry | undefined {
    const place = this.#places.get(n);
    const record = place && this.#tail.at(place.offset);
    return record && { ...positionOf(place), record, ...(place.output && { hasOutput: true }) };
  }

  output(n: number): string | undefined {
    const saved = this.#places.get(n)?.output;
    return saved && readSavedOutput(this.#dir, saved.name, saved.headId);
  }

  told(childId: string, callKey: string): Told[] {
    return this.#told.get(childId) ?? this.#told.get(callKey) ?? [];
  }

  #add(record: AgentRecord, offset: number): void {
    if (record.type === "fork") this.#turns = 0;
    if (record.type === "reply") {
      // A page breaks only before a reply, so that a call and its result are never apart.
      if (this.#replies > 0 && this.#replies % TURNS_PER_PAGE === 0) this.#page++;
      this.#replies++;
      this.#turns++;
      this.#lastReply = record.n;
    }
    const place: Place = { n: record.n, page: this.#page, turn: this.#turns, offset };
    this.#places.set(record.n, place);
    if (record.type === "compaction") this.#addCompaction(record);
    if (record.type === "user" && record.kind === "reports") this.#addReports(record.n, textOf(record.content));
    if (record.type !== "tool_result") return;
    const text = resultText(record.content[0]);
    if (REPORTING_TOOLS.has(record.name)) this.#addReports(record.n, text);
    const output = `${callKeyOf(this.#name, this.#lastReply, record.index)}.txt`;
    const at = text.indexOf(output);
    if (at !== -1) place.output = { name: output, headId: /\/outputs\/(\w+)\/$/.exec(text.slice(0, at))?.[1] };
  }

  #addCompaction({ n, removed, cleared }: AgentRecordOf<"compaction">): void {
    const touched = [...removed, ...cleared].flatMap((record) => this.#places.get(record) ?? []);
    const [first, ...rest] = touched.sort((a, b) => a.n - b.n).map(positionOf);
    const reach: Compaction["reach"] = first ? [first, rest.at(-1) ?? first] : null;
    this.#compactions.push({ record: n, turn: this.#turns, removed, cleared, reach });
  }

  #addReports(record: number, all: string): void {
    const tell = (about: string, text: string): unknown =>
      this.#told.set(about, [...(this.#told.get(about) ?? []), { turn: this.#turns, record, text }]);
    for (const [text, childId = ""] of all.matchAll(REPORT)) tell(childId, text);
    const overflow = REPORTS_FILE.exec(all);
    if (overflow) tell(overflow[1] ?? "", all.slice(0, overflow.index + overflow[0].length));
  }
}

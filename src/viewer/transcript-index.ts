import { FileChanges } from "../runs/file-changes.js";
import { turnAfter } from "../runs/headings.js";
import { savedOutputPath } from "../runs/saved-output.js";
import { REPORTING_TOOLS } from "../tools/task.js";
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
import { Tail } from "./tail.js";

const TURNS_PER_PAGE = 40;
const REPORT = /^<report id="(\w+)".*(?:\/>$|>$[\s\S]*?^<\/report>$)/gm;
const REPORTS_FILE = /^The reports do not fit your context\. .*\/([^/]+)-reports\.md$/m;

interface Place extends Position {
  offset: number;
  /** The file in `outputs/` that the record points to. */
  outputPath?: string | undefined;
  diffs?: Entry["diffs"];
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
  readonly #told = new Map<string, Omit<Told, "attempt">[]>();
  readonly #files = new FileChanges();
  /** The last piece of mail that the agent has read. */
  mailRead = 0;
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
    return (
      record && { ...positionOf(place), record, hasOutput: place.outputPath ? true : undefined, diffs: place.diffs }
    );
  }

  outputPath(n: number): string | undefined {
    return this.#places.get(n)?.outputPath;
  }

  told(childId: string, callKey: string): Omit<Told, "attempt">[] {
    return this.#told.get(childId) ?? this.#told.get(callKey) ?? [];
  }

  #add(record: AgentRecord, offset: number): void {
    this.#turns = turnAfter(this.#turns, record);
    if (record.type === "reply") {
      // A page breaks only before a reply, so that a call and its result are never apart.
      if (this.#replies > 0 && this.#replies % TURNS_PER_PAGE === 0) this.#page++;
      this.#replies++;
      this.#lastReply = record.n;
    }
    const place: Place = { n: record.n, page: this.#page, turn: this.#turns, offset };
    this.#places.set(record.n, place);
    if (record.type === "reply") place.diffs = this.#diffsOf(record);
    this.#files.learn(record);
    if (record.type === "fork") this.mailRead = 0;
    if (record.type === "user") this.mailRead = record.mail ?? this.mailRead;
    if (record.type === "compaction") this.#addCompaction(record);
    if (record.type === "user" && record.kind === "reports") this.#addReports(record.n, textOf(record.content));
    if (record.type !== "tool_result") return;
    if (REPORTING_TOOLS.has(record.name)) this.#addReports(record.n, resultText(record.content[0]));
    place.outputPath = savedOutputPath(this.#dir, this.#name, this.#lastReply, record);
  }

  #diffsOf({ content }: AgentRecordOf<"reply">): Entry["diffs"] {
    const diffs = content.flatMap((block, index) => {
      const diff = block.type === "tool_use" && this.#files.diffOf(block);
      return diff ? [[index, diff] as const] : [];
    });
    return diffs.length > 0 ? Object.fromEntries(diffs) : undefined;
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

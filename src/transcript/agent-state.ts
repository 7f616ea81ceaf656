import { type AgentRecord, type AgentRecordOf, isLimit, type Limit, type Notice } from "./agent-records.js";
import { resultText, textOf, withoutThinking } from "./block-text.js";
import type { Bytes } from "./bytes.js";
import { noteOf, sizeOfTools, type ToolUseBlock, text } from "./content.js";
import { Conversation } from "./conversation.js";
import { makeEntry } from "./entry.js";
import type { Denial, Outcome, Source, Written } from "./outcome.js";
import { plainCall } from "./plain-call.js";
import { Repeats } from "./repeats.js";
import { addSeen, forgetSeen, type SeenFile } from "./seen-files.js";

const LOST_RESULT = "The result of this call was lost from a damaged transcript. Its effect is unknown.";
const REMARKS_KEPT = 3;
const NOTE_CHARS_KEPT = 4000;

/** The last reply, while the loop has yet to act on it. */
export interface LastReply {
  readonly n: number;
  readonly stopReason: string;
  readonly stopDetail: string | undefined;
  /** Its text, joined to the cut text that it continues. */
  readonly text: string;
  readonly discarded: boolean;
  readonly hadCalls: boolean;
  /** What the server counted as output, if the reply holds nothing. */
  readonly unseenTokens: number;
  readonly maxTokens: number;
  readonly rationed: boolean;
}

/** What is counted from the time an agent starts, or is continued after it ended. */
class LoopCounters {
  turns = 0;
  /** The newest things that the agent said, from which a report can be recovered. */
  remarks: string[] = [];
  /** The same with what it wrote as thinking, which may be findings but is never an answer. */
  notes: string[] = [];
  /** The text of a reply that was cut off, as it was written. */
  cutText = "";
  /** How often it has been asked to make a call that it wrote as text, since it last made one. */
  textCallsInARow = 0;
  notices = new Set<Notice>();
  /** How often each reviewer has sent its report back, and the fullest report that was. */
  sentBack = { todos: 0, hook: 0, schema: 0, merge: 0, report: "" };
  /** Of its Write and Edit calls in the project. */
  edits = { denied: new Set<string>(), anyAllowed: false };
  wrapUp: { limit: Limit; answered: boolean } | undefined;
  /** Replies in a row that stopped for the same reason. */
  streak = { stopReason: "", length: 0 };
  repeats = new Repeats();
}

/** What an agent has done, as its report gives it. */
class Activity {
  turns = 0;
  readonly filesChanged = new Set<string>();
  readonly filesEdited = new Set<string>();
  untrackedCalls = 0;
  readonly untrackedTools = new Set<string>();
  openTodos: string[] = [];
  readonly denials: Denial[] = [];
  readonly sources = new Map<string, Source>();
}

/** The last few, and as many more as are short. */
function newestNotes(notes: string[]): string[] {
  let chars = 0;
  const tooOld = notes.findLastIndex((note) => (chars += note.length) > NOTE_CHARS_KEPT);
  return notes.slice(Math.min(tooOld + 1, Math.max(0, notes.length - REMARKS_KEPT)));
}

/** An edit is seldom worded the same twice, so its file is what counts. */
function isSameCall(denial: Denial, { name, input }: ToolUseBlock): boolean {
  const subjectOf = (given: unknown): unknown => {
    const { file_path, command } = (given ?? {}) as Record<string, unknown>;
    return file_path ?? command ?? JSON.stringify(given);
  };
  return denial.tool === name && subjectOf(denial.input) === subjectOf(input);
}

function openTodosOf(input: unknown): string[] {
  const { todos } = input as { todos?: { content: string; status: string }[] };
  return Array.isArray(todos) ? todos.filter(({ status }) => status !== "completed").map(({ content }) => content) : [];
}

/** An agent, as its records make it. A live agent and a replay both go through `apply`, so they cannot differ. */
export class AgentState {
  header: AgentRecordOf<"agent"> | undefined;
  readonly conversation = new Conversation();
  reply: LastReply | undefined;
  counters = new LoopCounters();
  activity = new Activity();
  readonly seen = new Map<string, SeenFile>();
  end: AgentRecordOf<"end"> | undefined;
  lastRecord = 0;
  lastStopReason: string | null = null;
  mailRead = 0;
  hasPrompt = false;
  /** The working folder that the agent was last told of. */
  folder: string | undefined;
  /** Instruction files of subfolders that its context holds. */
  readonly instructions = new Set<string>();
  /** The output limit of the last reply that was cut by it. */
  cutAtTokens = 0;
  learned: Pick<AgentRecordOf<"compaction">, "window" | "learnedOf"> | undefined;
  grownSinceCompaction = false;
  compactionRequested = false;
  /** Compactions in a row that left the window nearly full. */
  fruitlessCompactions = 0;
  /** Records are missing since thinking was last dropped, so its signatures no longer hold. */
  hasGap = false;
  #lastReport = "";

  /** `bytes` is the record's content as serialised, when the caller has it already. */
  apply(record: AgentRecord, bytes?: Bytes): void {
    if (record.n !== this.lastRecord + 1) this.hasGap = true;
    this.lastRecord = Math.max(this.lastRecord, record.n);
    switch (record.type) {
      case "agent":
        this.header = record;
        this.conversation.fixedSize = Buffer.byteLength(record.system) + sizeOfTools(record.tools);
        return;
      case "user":
        return this.#applyUser(record, bytes);
      case "reply":
        return this.#applyReply(record, bytes);
      case "tool_start": {
        const call = this.conversation.calls[record.index];
        if (call) call.started = record.repeatable ? "repeatable" : "once";
        return;
      }
      case "tool_result":
        return this.#applyResult(record, bytes);
      case "compaction":
        return this.#applyCompaction(record);
      case "fork":
        this.conversation.closeCalls(record.n, record.answer);
        this.reply = undefined;
        this.end = undefined;
        this.counters = new LoopCounters();
        if (!record.newAgent) return;
        // The history is another agent's, and this one has yet to get its own task.
        this.activity = new Activity();
        this.#lastReport = "";
        this.hasPrompt = false;
        this.mailRead = 0;
        return;
      case "reused":
        // Its thinking was signed over another date and other paths, and no cache holds this history.
        this.hasGap = true;
        this.conversation.cache = undefined;
        return;
      case "end":
        this.end = record;
        this.#lastReport = record.report;
        this.reply = undefined;
        this.counters = new LoopCounters();
        return;
      case "compaction_requested":
        this.mailRead = record.mail;
        this.compactionRequested = true;
        return;
      case "compaction_blocked":
        this.compactionRequested = false;
        this.grownSinceCompaction = false;
        return;
      case "cache_renewal":
        return this.conversation.renewCache(record);
      case "retry":
      case "side_reply":
        return;
    }
  }

  /** What the agent has said lately: all that there is of a report when it did not get to write one. */
  get findings(): string {
    return this.counters.notes.join("\n\n") || this.#lastReport;
  }

  get written(): Written {
    return { filesChanged: [...this.activity.filesChanged], filesEdited: [...this.activity.filesEdited] };
  }

  outcome(ending: Pick<Outcome, "status" | "cause" | "error">, summary: string): Outcome {
    const { status, cause, error } = ending;
    const { turns, untrackedCalls, denials, openTodos } = this.activity;
    const { lastStopReason: stopReason, mailRead } = this;
    return {
      status,
      cause,
      error,
      summary,
      reportPath: null,
      stopReason,
      turns,
      ...this.written,
      untrackedCalls,
      ...(untrackedCalls > 0 && { untrackedTools: [...this.activity.untrackedTools] }),
      denials,
      sources: [...this.activity.sources.values()],
      ...(openTodos.length > 0 && { openTodos }),
      mailRead,
    };
  }

  #applyUser(record: AgentRecordOf<"user">, bytes: Bytes | undefined): void {
    this.conversation.closeCalls(record.n, LOST_RESULT);
    this.conversation.add(makeEntry(record.n, record.kind, record.content, bytes));
    this.folder = record.folder ?? this.folder;
    if (record.seen) addSeen(this.seen, record.seen, "Read", record.n);
    for (const path of record.instructions ?? []) this.instructions.add(path);
    if (record.sentBackBy) {
      const { sentBack } = this.counters;
      const report = this.reply?.text ?? "";
      sentBack[record.sentBackBy]++;
      if (report.length > sentBack.report.length) sentBack.report = report;
    }
    this.reply = undefined;
    this.end = undefined;
    this.mailRead = record.mail ?? this.mailRead;
    // News may be good reason to look at the same things again.
    if (record.kind !== "notice") this.counters.repeats = new Repeats();
    // Any other word leads on to something else, so the next reply is no answer to that request.
    if (!record.notice) this.counters.textCallsInARow = 0;
    if (record.kind === "prompt") this.hasPrompt = true;
    if (record.notice !== "continue_text") this.counters.cutText = "";
    if (record.notice === "call_as_text") {
      this.counters.textCallsInARow++;
      this.counters.remarks.pop();
    }
    this.grownSinceCompaction ||= !record.notice;
    if (!record.notice) return;
    this.counters.notices.add(record.notice);
    if (isLimit(record.notice)) this.counters.wrapUp = { limit: record.notice, answered: false };
  }

  #applyReply(record: AgentRecordOf<"reply">, bytes: Bytes | undefined): void {
    const { conversation, counters } = this;
    const { n, stopReason, stopDetail, maxTokens, rationed = false, discarded = false } = record;
    const tools = this.header?.tools ?? [];
    const uses = record.content.filter((block) => block.type === "tool_use").map((use) => plainCall(use, tools));
    if (uses.length > 0) counters.textCallsInARow = 0;
    conversation.closeCalls(n, LOST_RESULT);
    let said = "";
    if (!discarded) {
      conversation.addReply(makeEntry(n, "reply", record.content, bytes), uses, record);
      const continuesRemark = withoutThinking(counters.cutText) !== "";
      const earlier = continuesRemark ? counters.notes.slice(0, -1) : counters.notes;
      if (continuesRemark) counters.remarks.pop();
      // A model that was cut off may think afresh before it goes on.
      const own = textOf(record.content);
      const written = counters.cutText + (continuesRemark ? withoutThinking(own) : own);
      said = withoutThinking(written);
      if (said) counters.remarks = [...counters.remarks.slice(1 - REMARKS_KEPT), said];
      counters.notes = newestNotes([...earlier, ...record.content.map(noteOf), said].filter(Boolean));
      counters.cutText = stopReason === "max_tokens" ? written : "";
    }
    const unseenTokens = record.content.length === 0 ? record.usage.output_tokens : 0;
    const hadCalls = uses.length > 0;
    this.reply = { n, stopReason, stopDetail, text: said, discarded, hadCalls, unseenTokens, maxTokens, rationed };
    this.lastStopReason = stopReason;
    this.grownSinceCompaction = true;
    this.activity.turns++;
    counters.turns++;
    if (counters.wrapUp) counters.wrapUp.answered = true;
    if (stopReason === "max_tokens" && rationed) return;
    counters.streak = {
      stopReason,
      length: counters.streak.stopReason === stopReason ? counters.streak.length + 1 : 1,
    };
    if (stopReason === "max_tokens") this.cutAtTokens = maxTokens;
  }

  #applyResult(record: AgentRecordOf<"tool_result">, bytes: Bytes | undefined): void {
    const { conversation, activity, counters } = this;
    const [block] = record.content;
    if (record.seen) addSeen(this.seen, record.seen, record.name, record.n);
    for (const path of record.changed ?? []) {
      activity.filesChanged.add(path);
      if (record.name !== "Bash") activity.filesEdited.add(path);
    }
    for (const path of record.instructions ?? []) this.instructions.add(path);
    for (const source of record.sources ?? [])
      activity.sources.set(source.url, { ...activity.sources.get(source.url), ...source });
    if (record.untracked) {
      activity.untrackedCalls++;
      activity.untrackedTools.add(record.name);
    }

    const calls = conversation.calls;
    const call = calls[record.index];
    if (!call || call.result || call.use.id !== block.tool_use_id) {
      // Its reply was on a damaged line. As text, the result is kept and the history stays valid.
      conversation.closeCalls(record.n, LOST_RESULT);
      const stray = text(`Result of an earlier ${record.name} call:\n${resultText(block)}`);
      conversation.add(makeEntry(record.n, "notice", [stray]));
      this.reply = undefined;
      return;
    }
    if (record.denied) {
      activity.denials.push({ tool: record.name, toolUseId: call.use.id, input: call.use.input, ...record.denied });
    }
    for (const denial of call.started && !record.denied ? activity.denials : [])
      if (isSameCall(denial, call.use)) denial.allowedLater = true;
    if (record.edited && record.denied) counters.edits.denied.add(record.edited);
    else if (record.edited && call.started) counters.edits.anyAllowed = true;
    if (record.name === "TodoWrite" && !block.is_error) activity.openTodos = openTodosOf(call.use.input);
    counters.repeats.addResult(record.index, call.use, block);
    if (conversation.answer(call, makeEntry(record.n, "result", record.content, bytes, record.name)))
      counters.repeats.endRound();
  }

  #applyCompaction(record: AgentRecordOf<"compaction">): void {
    this.conversation.closeCalls(record.n, LOST_RESULT);
    this.conversation.compact(record);
    // An agent that had had its say, and only waits, has nothing more to say for being compacted.
    if (!this.compactionRequested || this.reply?.stopReason !== "end_turn") this.reply = undefined;
    this.compactionRequested = false;
    this.hasGap = false;
    if (record.windowLearned) this.learned = { window: record.window, learnedOf: record.learnedOf };
    if (record.stage === "drop_thinking") return;
    this.grownSinceCompaction = false;
    this.instructions.clear();
    const [kept, cleared] = [new Set(this.conversation.entries.map(({ n }) => n)), new Set(record.cleared)];
    forgetSeen(this.seen, (n) => cleared.has(n) || !kept.has(n));
    this.fruitlessCompactions = record.tokensAfter > record.window * 0.8 ? this.fruitlessCompactions + 1 : 0;
  }
}

import { type AgentRecord, agentRecordSchema } from "./agent-records.js";
import { AgentState } from "./agent-state.js";
import { type Bytes, StoredBytes } from "./bytes.js";
import { type Block, serializeBlocks } from "./content.js";
import { type Draft, LineWriter, readRecords, type Warn } from "./jsonl.js";

const LINE_END = "]}\n";

export function readAgentRecords(path: string, warn: Warn): Generator<AgentRecord> {
  return readRecords(path, agentRecordSchema, warn);
}

/** An agent's file and the state that it replays to. The state changes only by appending to the file. */
export class AgentTranscript {
  readonly state = new AgentState();
  readonly #writer: LineWriter;

  constructor(path: string) {
    this.#writer = new LineWriter(path);
  }

  /** Takes up what the file holds already. This comes before any append. */
  replay(warn: Warn): void {
    const cursor = { offset: 0, lines: 0 };
    for (const record of readRecords(this.#writer.path, agentRecordSchema, warn, { cursor })) {
      this.state.apply(record, "content" in record ? this.#locate(record.content, cursor.offset) : undefined);
    }
  }

  append(draft: Draft<AgentRecord>): void {
    this.copy({ n: this.state.lastRecord + 1, at: Date.now(), ...draft });
  }

  /** Appends a record that has its number and time already. */
  copy(record: AgentRecord): void {
    if (!("content" in record)) {
      this.#writer.write(`${JSON.stringify(record)}\n`);
      this.state.apply(record);
      return;
    }
    // Content is serialised once: the conversation keeps its place in the file, and sends it from there.
    const head = `${JSON.stringify({ ...record, content: undefined }).slice(0, -1)},"content":[`;
    const line = this.#writer.write(head + serializeBlocks(record.content) + LINE_END);
    this.state.apply(record, line.subarray(Buffer.byteLength(head), -LINE_END.length));
  }

  close(): void {
    this.#writer.close();
  }

  /** Nothing if the line is not as `copy` would write it, as after an edit by hand. Such content stays in memory. */
  #locate(content: readonly Block[], lineEnd: number): Bytes | undefined {
    const json = serializeBlocks(content);
    const length = Buffer.byteLength(json);
    const position = lineEnd - LINE_END.length - length;
    if (position < 0) return undefined;
    const stored = new StoredBytes(this.#writer, position, length);
    return stored.toString() === json ? stored : undefined;
  }
}

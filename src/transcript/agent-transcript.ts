import { type AgentRecord, agentRecordSchema } from "./agent-records.js";
import { AgentState } from "./agent-state.js";
import { serializeBlocks } from "./content.js";
import { type Draft, LineWriter, readRecords, type Warn } from "./jsonl.js";

const LINE_END = "]}\n";

export function readAgentRecords(path: string, warn: Warn): Generator<AgentRecord> {
  return readRecords(path, agentRecordSchema, warn);
}

export function replay(records: Iterable<AgentRecord>): AgentState {
  const state = new AgentState();
  for (const record of records) state.apply(record);
  return state;
}

/** An agent's file and the state that it replays to. The state changes only by appending to the file. */
export class AgentTranscript {
  readonly state: AgentState;
  readonly #writer: LineWriter;

  constructor(path: string, state = new AgentState()) {
    this.state = state;
    this.#writer = new LineWriter(path);
  }

  append(draft: Draft<AgentRecord>): void {
    this.copy({ n: this.state.lastRecord + 1, at: Date.now(), ...draft });
  }

  /** Appends a record that has its number and time already. */
  copy(record: AgentRecord): void {
    if (!("content" in record)) {
      this.#writer.write(Buffer.from(`${JSON.stringify(record)}\n`));
      this.state.apply(record);
      return;
    }
    // Content is serialised once: the conversation keeps a view of the line, and sends that from then on.
    const { content, ...fields } = record;
    const head = `${JSON.stringify(fields).slice(0, -1)},"content":[`;
    const line = Buffer.from(head + serializeBlocks(content) + LINE_END);
    this.#writer.write(line);
    this.state.apply(record, line.subarray(Buffer.byteLength(head), -LINE_END.length));
  }

  close(): void {
    this.#writer.close();
  }
}

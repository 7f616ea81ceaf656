import { headBytes } from "../base/text.js";
import type { AgentRecord } from "../transcript/agent-records.js";
import { passagesOf } from "../transcript/matches.js";

/** The share of a part that may go to repeating the agent's task. */
const TASK_SHARE = 0.1;

/** Only the start of a turn may look like one, so that no text can pass for another turn. */
function bodyOf(record: AgentRecord): string {
  const passages = passagesOf(record).filter(({ text }) => text.trim() !== "");
  return passages
    .map(({ where, text }) => `${where}: ${text}`)
    .join("\n")
    .replace(/(?<=[\n\r\u2028\u2029])(?=\[\d+\] )/g, " ");
}

/** A transcript as text for a model, in parts of at most `maxBytes`. Each turn has its record's number, and each part the task. */
export function* partsOf(records: Iterable<AgentRecord>, maxBytes: number): Generator<string> {
  let task = "";
  let part = "";
  let size = 0;
  for (const record of records) {
    const opening = `[${record.n}] `;
    const body = bodyOf(record);
    for (let rest = body; rest !== ""; ) {
      const piece = headBytes(rest, Math.floor(maxBytes * (1 - 2 * TASK_SHARE)));
      rest = rest.slice(piece.length);
      const turn = `${opening}${piece}\n`;
      if (size + Buffer.byteLength(turn) > maxBytes) {
        yield part;
        [part, size] = [task, Buffer.byteLength(task)];
      }
      part += turn;
      size += Buffer.byteLength(turn);
    }
    if (record.type === "user" && record.kind === "prompt")
      task = `${opening}${headBytes(body, Math.floor(maxBytes * TASK_SHARE))}\n`;
  }
  if (part !== "") yield part;
}

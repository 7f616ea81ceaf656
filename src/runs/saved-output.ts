// Whatever path a record gives, only a plain file in the run's own `outputs/` is read.
import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import { characterStart } from "../base/text.js";
import { callKeyOf } from "../tools/task.js";
import type { AgentRecordOf } from "../transcript/agent-records.js";
import { resultText } from "../transcript/block-text.js";
import type { OutputPage } from "../transcript/matches.js";
import { runPaths } from "../transcript/run-paths.js";

const PAGE_BYTES = 256 * 1024;
/** How far a page runs on, to end with a line. As much of the next page comes with it. */
const SLACK_BYTES = 4096;

/** Where the whole of a result was saved, if it says that it was. `reply` is the number of the record that made the call. */
export function savedOutputPath(
  dir: string,
  agentName: string,
  reply: number,
  { index, content }: AgentRecordOf<"tool_result">,
): string | undefined {
  const name = `${callKeyOf(agentName, reply, index)}.txt`;
  const text = resultText(content[0]);
  const at = text.indexOf(name);
  return at === -1 ? undefined : runPaths.output(dir, name, /\/outputs\/(\w+)\/$/.exec(text.slice(0, at))?.[1]);
}

/** The first place from `offset` on at which a page can begin. */
function pageBreak(bytes: Buffer, offset: number): number {
  if (offset >= bytes.length) return bytes.length;
  const lineEnd = bytes.subarray(offset, offset + SLACK_BYTES).indexOf("\n");
  if (lineEnd !== -1) return offset + lineEnd + 1;
  const inLine = bytes.subarray(offset).findIndex((byte, index) => index === 3 || (byte & 0xc0) !== 0x80);
  return inLine === -1 ? bytes.length : offset + inLine;
}

/** A page that is past the end means the last. Nothing if the file is gone. */
export function readOutputPage(path: string, wanted: number): OutputPage | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return undefined;
  const pages = Math.max(1, Math.ceil((stats.size - SLACK_BYTES) / PAGE_BYTES));
  const page = Math.min(wanted, pages);
  const buffer = Buffer.allocUnsafe(PAGE_BYTES + 2 * SLACK_BYTES + 1);
  const fd = openSync(path, "r");
  try {
    const bytes = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, (page - 1) * PAGE_BYTES));
    const start = page === 1 ? 0 : pageBreak(bytes, 0);
    const end = page === pages ? bytes.length : pageBreak(bytes, PAGE_BYTES);
    const next = bytes.toString("utf8", end, characterStart(bytes, end + SLACK_BYTES, -1));
    return { page, pages, text: bytes.toString("utf8", start, end), next };
  } finally {
    closeSync(fd);
  }
}

export function* outputPages(path: string): Generator<OutputPage> {
  for (let read = readOutputPage(path, 1); read; read = readOutputPage(path, read.page + 1)) {
    yield read;
    if (read.page === read.pages) return;
  }
}

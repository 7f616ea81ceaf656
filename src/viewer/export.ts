import { createWriteStream, existsSync, statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { gzipSync } from "node:zlib";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import { noteWritten, refuseReplacing } from "../base/own-files.js";
import { outputPages } from "../runs/saved-output.js";
import { findRun, resolveHome, type StoreOptions } from "../runs/stored-runs.js";
import { pageDocument } from "./document.js";
import { exportIds } from "./protocol.js";
import { RunReader } from "./run-reader.js";

export interface ExportOptions extends StoreOptions {
  /** Replaces a file that brood did not write. */
  force?: boolean;
}

export interface Exported {
  /** An absolute path. */
  file: string;
  bytes: number;
}

/** Base64 cannot end its element, whatever the data says, and the page unpacks only what is opened. */
function dataElement(id: string, value: unknown): string {
  return `<script type="text/plain" id="${id}">${gzipSync(JSON.stringify(value)).toString("base64")}</script>\n`;
}

function* attemptElements(reader: RunReader, agentId: string, attempt: number): Generator<string> {
  const index = reader.transcript(agentId, attempt);
  const transcript = index.page("all", reader.feed.live);
  yield dataElement(exportIds.transcript(agentId, attempt), transcript);
  for (const { n } of transcript.entries) {
    const path = index.outputPath(n);
    for (const page of path ? outputPages(path) : [])
      yield dataElement(exportIds.output(agentId, attempt, n, page.page), page);
  }
}

/** One transcript is in memory at a time. */
function* pieces(reader: RunReader): Generator<string> {
  const { opening, closing } = pageDocument("'none'");
  const update = reader.feed.update();
  yield opening;
  yield dataElement(exportIds.run, update);
  for (const { id, attempt: attempts, workflow } of update.rows) {
    yield dataElement(exportIds.agent(id), reader.detail(id));
    if (workflow) yield dataElement(exportIds.workflow(id), reader.workflow(id));
    for (let attempt = 1; attempt <= attempts; attempt++) yield* attemptElements(reader, id, attempt);
  }
  yield closing;
}

/** Writes a run as one HTML file that opens offline. Like the run's own files, only its owner can read it. */
export async function exportRun(run: string, file: string, options: ExportOptions = {}): Promise<Exported> {
  const reader = new RunReader(findRun(run, options));
  await reader.refresh();
  const path = resolve(options.cwd ?? ".", file);
  const home = resolveHome(options.home);
  if (existsSync(path) && !statSync(path).isFile())
    throw new UsageError(`Could not export to ${path}: it is no regular file.`);
  if (!options.force) await refuseReplacing(path, home);
  const draft = `${path}.${process.pid}.part`;
  const output = createWriteStream(draft, { mode: 0o600 });
  try {
    await pipeline(pieces(reader), output);
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    const why =
      codeOf(error) === "ENOENT" && !existsSync(dirname(path)) ? "its folder does not exist." : messageOf(error);
    throw codeOf(error) ? new UsageError(`Could not export to ${path}: ${why}`) : error;
  }
  await noteWritten(path, home);
  return { file: path, bytes: output.bytesWritten };
}

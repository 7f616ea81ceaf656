// Homes to look into. A real run with a scripted model writes each kind of record once, and those are multiplied.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { map, openRun } from "brood";
import { startScriptedServer } from "brood/testing";
import { filePath, fileText, range, remark, report } from "../content.js";

export const RARE_WORD = "quokka";
const FIRST_ITEM = "first-of-the-parts";
const AT_ONCE = 16;

export const itemOf = (index) => `part-${index + 1}`;

const readJsonLines = (path) =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

/** A map in which each child reads `reads` files. */
async function realRun(home, cwd, { items, reads, fileBytes }) {
  mkdirSync(join(cwd, "src"), { recursive: true });
  for (const read of range(reads)) writeFileSync(join(cwd, filePath(0, read)), fileText(filePath(0, read), fileBytes));
  const script = ({ turn }) =>
    turn < reads
      ? { text: remark(0, turn), calls: [{ name: "Read", input: { file_path: filePath(0, turn) } }] }
      : report(0);
  const server = await startScriptedServer({ script });
  try {
    const result = await map({ prompt: "Review {item}", items, home, cwd, apiKey: server.apiKey, baseURL: server.url })
      .result;
    if (result.status !== "completed") throw new Error(`The sample run is ${result.status}.`);
    return await openRun(result.session_id, { home });
  } finally {
    await server.close();
  }
}

/** One run whose children have 200 kB of transcript each. Only the last says `RARE_WORD`. */
export async function writeLargeRun(home, cwd, children) {
  const { id, dir, result } = await realRun(home, cwd, { items: [FIRST_ITEM], reads: 12, fileBytes: 12_900 });
  const journal = join(dir, "run.jsonl");
  const { id: sampleId, transcript_path: samplePath } = result.agents[1];
  const [header, spawn, ...work] = readJsonLines(journal);
  const end = work.pop();
  const transcript = readFileSync(samplePath, "utf8");
  rmSync(samplePath);

  writeFileSync(journal, jsonLines([header, { ...spawn, items: range(children).map(itemOf) }]));
  const [, ...agents] = (await openRun(id, { home })).result.agents;
  const delayOf = (index) => Math.floor(index / AT_ONCE) * (end.at - spawn.at);
  let bytes = 0;
  for (const [index, agent] of agents.entries()) {
    const asChild = (text, numbered) =>
      text
        .replaceAll(sampleId, agent.id)
        .replaceAll(FIRST_ITEM, agent.item)
        .replace(numbered, (_, key, n) => `"${key}":${Number(n) + index * work.length}`)
        .replace(/"at":(\d+)/g, (_, at) => `"at":${Number(at) + delayOf(index)}`);
    writeFileSync(journal, asChild(jsonLines(work), /"(n|permit)":(\d+)/g), { flag: "a" });
    const own = asChild(transcript, /"(permit)":(\d+)/g);
    writeFileSync(
      join(dir, "agents", `${agent.id}.jsonl`),
      index === children - 1 ? own.replace("step 3", RARE_WORD) : own,
    );
    bytes += own.length;
  }
  const totals = {
    n: 3 + children * work.length,
    at: end.at + delayOf(children),
    costUsd: end.costUsd * children,
    children,
  };
  writeFileSync(journal, jsonLines([{ ...end, ...totals }]), { flag: "a" });
  return { id, bytes };
}

/** Runs of five children with four turns each. They have no transcripts, which a list does not read. */
export async function writeManyRuns(home, cwd, runs) {
  const { id, dir } = await realRun(home, cwd, { items: range(5).map(itemOf), reads: 3, fileBytes: 1000 });
  const journal = readFileSync(join(dir, "run.jsonl"), "utf8");
  for (const index of range(runs - 1)) {
    const copy = join(home, "runs", String(index).padStart(id.length, "0"));
    mkdirSync(copy);
    writeFileSync(join(copy, "run.jsonl"), journal.replaceAll(id, basename(copy)));
  }
}

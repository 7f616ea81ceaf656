import { hash } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { previewMap, type RunResult } from "brood";
import type { ScriptedCall, ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene } from "../support/scene.js";
import { seeded } from "../support/seeded.js";

const FOLDERS = ["a", "b", "c"];
const FILES = FOLDERS.flatMap((folder) => [1, 2, 3].map((n) => `${folder}/${n}.txt`));
const WORDS = ["red", "green", "blue", "grey"];

/** A model whose every call, and whose report, follows from all that it has been told. */
function model({ item = "", turn, text }: ScriptedRequest) {
  const digest = hash("sha1", text.replace(/<environment>[^]*?<\/environment>/, ""));
  const random = seeded(Number.parseInt(digest.slice(0, 4), 16) + 1);
  const folder = dirname(item);
  const file = () => `${folder}/${1 + random(4)}.txt`;
  const calls: (() => ScriptedCall)[] = [
    () => ({ name: "Read", input: { file_path: file() } }),
    () => ({ name: "Read", input: { file_path: file(), offset: 2, limit: 1 } }),
    () => ({ name: "Grep", input: { pattern: WORDS[random(4)], path: folder } }),
    () => ({ name: "Grep", input: { pattern: WORDS[random(4)], path: folder, output_mode: "content" } }),
    () => ({ name: "Glob", input: { pattern: `${folder}/*.txt` } }),
    () => ({ name: "Bash", input: { command: `head -n 1 ${file()}` } }),
  ];
  if (turn > random(3)) return `Report ${digest}`;
  return { calls: Array.from({ length: 1 + random(2) }, () => calls[random(calls.length)]()) };
}

test.each([1, 2, 3])("whatever changes, --reuse gives the reports of a fresh run (seed %i)", async (seed) => {
  fullOnly(seed > 1);
  const random = seeded(seed);
  const content = () => `${WORDS[random(4)]}\n${WORDS[random(4)]}\n`;
  const { map, cwd, options } = await scene(model, {
    files: Object.fromEntries(FILES.map((file) => [file, content()])),
  });
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  };
  const changes = [
    (file: string) => write(file, content()),
    (file: string) => write(file, content()),
    (file: string) => rmSync(join(cwd, file), { force: true }),
    (file: string) => write(`${dirname(file)}/4.txt`, content()),
    (file: string) => write(`${dirname(file)}/.gitignore`, `${1 + random(3)}.txt\n`),
    (file: string) => write(`${dirname(file)}/CLAUDE.md`, `Mind ${WORDS[random(4)]}.\n`),
  ];
  const job = {
    items: FILES,
    prompt: seed === 3 ? "Judge {content}" : "Judge {item}",
    settingSources: ["project" as const],
  };
  const reports = ({ agents }: RunResult) => agents.slice(1).map(({ status, summary }) => `${status} ${summary}`);
  let last = await map(job).result;
  const counts = { reused: 0, changed: 0 };
  for (let round = 0; round < 3; round++) {
    for (let left = 1 + random(3); left > 0; left--) changes[random(changes.length)](FILES[random(FILES.length)]);
    const reusing = { ...job, reuse: last.session_id };
    const [again, fresh, preview] = await Promise.all([
      map(reusing).result,
      map(job).result,
      previewMap({ ...options, ...reusing }),
    ]);
    expect(reports(again)).toEqual(reports(fresh));
    // Nothing is bought that need not be, either.
    const isSame = reports(fresh).map(
      (report, index) => report === reports(last)[index] && report.startsWith("completed"),
    );
    expect(again.agents.slice(1).map(({ reused_from }) => reused_from !== null)).toEqual(isSame);
    expect(preview.reuse?.children.map(({ why }) => why === null)).toEqual(isSame);
    for (const same of isSame) counts[same ? "reused" : "changed"]++;
    last = again;
  }
  expect(Math.min(counts.reused, counts.changed)).toBeGreaterThan(1);
});

// The files under a folder that a search must treat apart. Finding them costs nearly as much as the search itself.
import { statSync } from "node:fs";
import { unlessAborted } from "../../base/abort.js";
import type { GrepScope } from "./grep-scope.js";
import { LARGE_FILE_BYTES } from "./large-file.js";
import { type RipgrepCall, ripgrep } from "./ripgrep.js";

export interface SizedFile {
  path: string;
  size: number;
}

interface Survey {
  files: Promise<SizedFile[]>;
  hasBegun: boolean;
  /** Those who wait for it. It is given up when the last of them is stopped. */
  waiting: number;
  controller: AbortController;
}

/** The newest of each kind that has not ended. */
const surveys = new Map<string, Survey>();

export function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch {
    return 0;
  }
}

async function list(
  { folder, flags, mayHoldSecrets }: GrepScope,
  { signal, env }: Pick<RipgrepCall, "signal" | "env">,
): Promise<SizedFile[]> {
  const files: SizedFile[] = [];
  await ripgrep({ folder, flags: [...flags, "--files"], signal, env }, (line) => {
    const path = line.slice("./".length);
    const size = sizeOf(`${folder}/${path}`);
    if (size > LARGE_FILE_BYTES || mayHoldSecrets(path)) files.push({ path, size });
    return true;
  });
  return files;
}

function begin(scope: GrepScope, env: RipgrepCall["env"], after: Promise<unknown> | undefined): Survey {
  const controller = new AbortController();
  const run = (): Promise<SizedFile[]> => {
    survey.hasBegun = true;
    return list(scope, { signal: controller.signal, env }).finally(() => {
      if (surveys.get(scope.key) === survey) surveys.delete(scope.key);
    });
  };
  const survey: Survey = { files: Promise.resolve(after).then(run, run), hasBegun: false, waiting: 0, controller };
  surveys.set(scope.key, survey);
  return survey;
}

/** Those that are large or may hold secrets, as of some moment after the call. Agents that ask at once share one look. */
export async function unusualFilesIn(
  scope: GrepScope,
  signal: AbortSignal,
  env: RipgrepCall["env"],
): Promise<SizedFile[]> {
  const last = surveys.get(scope.key);
  const survey = last && !last.hasBegun && last.waiting > 0 ? last : begin(scope, env, last?.files);
  survey.waiting++;
  try {
    return await unlessAborted(survey.files, signal);
  } finally {
    if (--survey.waiting === 0) survey.controller.abort();
  }
}

import { type ChildProcessByStdio, spawn } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { sep } from "node:path";
import { Readable, type Writable } from "node:stream";
import { roomFor } from "../../base/descriptors.js";
import { codeOf } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { callWithin, startLimit, TimeLimitError } from "../../base/time-limit.js";
import { ignoreFlags } from "./ignore-flags.js";
import { displayPath } from "./paths.js";

const TIMEOUT_SECONDS = 60;
/** For one batch of paths. A glob such as `*a*a*a*a*a*a*a*b` can backtrack for hours, and holds the thread meanwhile. */
const MATCHING_MS = 3000;
/** Longer than any path with a line's preview. The rest of such a line is dropped. */
const MAX_LINE_LENGTH = 16_384;
const MAX_ERROR_LENGTH = 2000;
/** At once, on one thread. More would only share the same cores and disk. */
const MAX_SEARCHES = 16;

let turns: Lock | undefined;

const COMMON_FLAGS = [
  "--no-config",
  "--no-ignore-global",
  // `.ignore` and `.rgignore` often name tracked files.
  "--no-ignore-dot",
  "--no-messages",
  "--no-ignore-messages",
  "--hidden",
  "--glob=!.git",
  "--path-separator=/",
  // Sorting as it walks keeps the order stable even when we stop early.
  "--sort=path",
];

export interface RipgrepCall {
  /** Where it runs. Results start with "./", for this folder. */
  folder: string;
  /** The name of one file in `folder`, to search only that. */
  file?: string | undefined;
  /** What to search in place of that file's own bytes. */
  input?: AsyncIterable<Buffer>;
  flags: readonly string[];
  /** For `--files`: also those whose names hold a line break. Otherwise such a name could pass for two results. */
  anyName?: boolean;
  signal?: AbortSignal | undefined;
  env?: Readonly<Record<string, string>> | undefined;
}

/** Streams ripgrep's output to `onLine`, and stops it as soon as that returns false. */
export function ripgrep(call: RipgrepCall, onLine: (line: string) => boolean): Promise<void> {
  turns ??= new Lock(roomFor("searches", MAX_SEARCHES));
  return turns.run(() => run(call, onLine), call.signal);
}

async function run(call: RipgrepCall, onLine: (line: string) => boolean): Promise<void> {
  const { rgPath } = await import("@vscode/ripgrep");
  const ignoring = call.file === undefined ? await ignoreFlags(realpathSync.native(call.folder)) : [];
  call.signal?.throwIfAborted();

  const target = call.input ? "-" : `./${call.file ?? ""}`;
  const naming = call.anyName ? "--null" : "--glob=!*\n*";
  const child = spawn(rgPath, [...COMMON_FLAGS, naming, ...ignoring, ...call.flags, "--", target], {
    cwd: call.folder,
    env: call.env ?? {},
    stdio: [call.input ? "pipe" : "ignore", "pipe", "pipe"],
  }) as ChildProcessByStdio<Writable | null, Readable, Readable>;
  let failure: unknown;
  const fail = (reason: unknown): void => {
    failure ??= reason;
    child.kill("SIGKILL");
  };
  child.on("error", fail);
  // Without a process there may be no streams to read, as when descriptors run out.
  const closed = new Promise<void>((resolve) => child.once(child.pid ? "close" : "error", () => resolve()));
  if (!child.pid) {
    await closed;
    throw failure;
  }

  const input = call.input && Readable.from(call.input, { objectMode: false }).on("error", fail);
  // Ripgrep stops reading once it knows enough.
  if (child.stdin) input?.pipe(child.stdin.on("error", () => undefined));
  const onAbort = (): void => fail(call.signal?.reason);
  call.signal?.addEventListener("abort", onAbort);
  const limit = startLimit(TIMEOUT_SECONDS * 1000, () =>
    fail(new Error(`The search took over ${TIMEOUT_SECONDS} seconds. Search a smaller folder.`)),
  );
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(0, MAX_ERROR_LENGTH);
  });

  try {
    if (!(await eachLine(child.stdout.setEncoding("utf8"), call.anyName ? "\0" : "\n", onLine))) return;
    await closed;
    if (failure) throw failure;
    if (child.signalCode) throw new Error(`The search was ended by ${child.signalCode}. Search a smaller folder.`);
    // Status 2 without a message means only that some file could not be opened.
    if (child.exitCode === 2 && complaint) throw new Error(explain(complaint));
  } finally {
    child.kill("SIGKILL");
    input?.destroy();
    await closed;
    limit.clear();
    call.signal?.removeEventListener("abort", onAbort);
  }
}

/** For work that tests a batch of paths against a model's glob. */
export function matching<Result>(work: () => Result): Result {
  try {
    return callWithin(MATCHING_MS, work);
  } catch (error) {
    throw error instanceof TimeLimitError ? new Error("The glob takes too long to match. Use fewer wildcards.") : error;
  }
}

/** Resolves to whether the stream was read to its end. */
async function eachLine(
  stream: AsyncIterable<string>,
  end: "\n" | "\0",
  onLine: (line: string) => boolean,
): Promise<boolean> {
  const trimmed = (line: string): string => (end === "\n" ? line.replace(/\r$/, "") : line);
  let unfinished = "";
  for await (const chunk of stream) {
    const lines = (unfinished + chunk).split(end);
    unfinished = (lines.pop() ?? "").slice(0, MAX_LINE_LENGTH);
    let done = 0;
    // Called again after a stop of the process, it goes on where it was.
    const goesOn = (): boolean => {
      for (; done < lines.length; done++) if (!onLine(trimmed(lines[done] as string))) return false;
      return true;
    };
    if (!matching(goesOn)) return false;
  }
  return true;
}

/** Ripgrep's advice names flags that a model cannot pass. */
function explain(complaint: string): string {
  return complaint
    .replace(/^rg: /, "")
    .replace(/Consider enabling multiline[^]*/, "Set multiline to match across lines.")
    .replace(/Consider enabling[^]*/, "")
    .trim();
}

/** What is at the place where a search starts. Throws if it must not be searched. */
export function searchableKind(path: string, cwd: string): "folder" | "file" | "missing" {
  const name = displayPath(path, cwd);
  if (name.split(sep).includes(".git")) throw new Error("The .git folder is never searched. Use a git command.");
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return "folder";
    if (stats.isFile()) return "file";
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return "missing";
    throw error;
  }
  throw new Error(`${name} is a pipe or a device, which cannot be searched.`);
}

import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { attempt, messageOf, UsageError } from "../../base/errors.js";
import { readText } from "../files/text-file.js";
import { hashOf } from "./review.js";

const MAX_LISTED = 20;
const recordSchema = z.object({ folder: z.string(), digests: z.record(z.string(), z.string()) });

/** A project's files do more than tighten, and have not been trusted as they now are. */
export class UntrustedError extends UsageError {
  constructor(
    readonly folder: string,
    readonly findings: string[],
    /** Names the files as they were when these findings were made. */
    readonly digest: string,
  ) {
    const more = findings.length > MAX_LISTED ? [`and ${findings.length - MAX_LISTED} more`] : [];
    super(
      [
        `${folder} has settings that are new or changed, and take effect only once you trust them:`,
        ...[...findings.slice(0, MAX_LISTED), ...more].map((line) => `  ${line}`),
        "Run `brood trust` there to keep them, or pass --trust to use them once or --ignore-project to leave them out.",
      ].join("\n"),
    );
  }
}

function recordPath(home: string, folder: string): string {
  return join(home, "trust", `${hashOf(folder)}.json`);
}

/** A damaged record trusts nothing. */
function trustedDigests(home: string, folder: string): Record<string, string> {
  return attempt(() => recordSchema.parse(JSON.parse(readText(recordPath(home, folder)) ?? "")).digests) ?? {};
}

export function isTrusted(home: string, folder: string, digests: Record<string, string>): boolean {
  const trusted = trustedDigests(home, folder);
  return Object.entries(digests).every(([file, digest]) => trusted[file] === digest);
}

/** Keeps what was trusted from the project's other subfolders. */
export async function storeTrust(home: string, folder: string, digests: Record<string, string>): Promise<void> {
  const path = recordPath(home, folder);
  const record = { folder, digests: { ...trustedDigests(home, folder), ...digests } };
  const { default: writeFileAtomic } = await import("write-file-atomic");
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    await writeFileAtomic(path, `${JSON.stringify(record, null, 2)}\n`, { mode: 0o600 });
  } catch (error) {
    throw new UsageError(`Trust cannot be saved in ${path}: ${messageOf(error)}. Set BROOD_HOME, or pass --trust.`);
  }
}

import { isRecord } from "../../base/records.js";
import { createHash } from "node:crypto";
import { oneLine } from "../../base/text.js";
import { isInside, realPath } from "../../policy/paths.js";
import { isSecretPath } from "../../policy/secrets.js";
import { statOf } from "../files/text-file.js";
import type { Project } from "../places.js";
import { scriptsNamedBy } from "./scripts.js";

/** Something in a project's files that takes effect only once the folder is trusted. */
export interface Finding {
  /** `file:line` */
  origin: string;
  /** What it does, for the person who decides. */
  what: string;
  /** All else that trust in it covers. */
  content?: unknown;
  /** Command lines that it runs. Trust covers the project's scripts that they name. */
  commands?: readonly string[];
  /** Where those may name scripts, besides the project's folders. */
  folder?: string;
}

const MAX_SHOWN_LENGTH = 500;

/** Collects a project's findings. Reading goes on as if they were trusted, and the caller checks that at the end. */
export class Review {
  readonly findings: string[] = [];
  readonly #hashesByFile = new Map<string, string[]>();

  constructor(
    private readonly project: Project,
    /** Whether findings are left out instead. */
    public leavesOut = false,
    /** Keeps its digests apart from those that another review has for the same files. */
    private readonly suffix = "",
  ) {}

  /** Whether to use it. */
  admits({ origin, what, content, commands = [], folder }: Finding): boolean {
    this.findings.push(`${origin}: ${oneLine(what, MAX_SHOWN_LENGTH)}`);
    if (this.leavesOut) return false;
    const folders = folder ? [...this.project.folders, folder] : this.project.folders;
    // The line is not part of the hash, since other edits move it.
    const file = origin.replace(/:\d+$/, "") + this.suffix;
    const hashes = this.#hashesByFile.get(file) ?? [];
    hashes.push(hashOf([what, content, scriptsNamedBy(commands, folders)]));
    this.#hashesByFile.set(file, hashes);
    return true;
  }

  /** Whether to read a project's file, or one imported at `importedAt`. */
  admitsPath(path: string, boundary = this.project.root, importedAt?: string): boolean {
    if (!statOf(path)) return true;
    const real = realPath(path);
    const isSecret = isSecretPath(real) || isSecretPath(path);
    if (!isSecret && isInside(boundary, real)) return true;
    return this.admits({
      origin: importedAt ?? `${path}:1`,
      what: `${importedAt ? "imports" : "leads to"} ${real}, ${isSecret ? "which may hold secrets" : "outside the project"}`,
    });
  }

  /** For each file with findings, so that trust also holds for a run that reads only some of the files. */
  digests(): Record<string, string> {
    return Object.fromEntries([...this.#hashesByFile].map(([file, hashes]) => [file, hashOf(hashes.toSorted())]));
  }
}

/** The order of keys makes no difference. */
export function hashOf(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex");
}

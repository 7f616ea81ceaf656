import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { checkFingerprint, needsWorkspace } from "../../checks/run-checks.js";
import type { Case, Files } from "../suite.js";
import { entriesOf } from "./fixture.js";

const HASH_LENGTH = 16;

/** The same for equal data, whatever the order of its keys. `nameOf` stands in for functions and class instances. */
export function hashOf(data: unknown, nameOf: (code: object) => unknown = sourceOf): string {
  const text = JSON.stringify(data, (_key, value: unknown) => {
    if (typeof value === "function") return nameOf(value);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return nameOf(value);
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
  return createHash("sha256").update(text).digest("hex").slice(0, HASH_LENGTH);
}

function sourceOf(code: object): string | null {
  return typeof code === "function" ? code.toString() : null;
}

export interface CaseHashes {
  /** Of its prompt and workspace. */
  start: string;
  /** One for each check. */
  fingerprints: string[];
  whole: string;
}

/** Hashes cases by what their files hold, not by where they lie, so that results from two machines can be compared. */
export class CaseHasher {
  readonly #withheld: readonly string[];
  readonly #contents = new Map<string, string>();

  constructor(withheld: readonly string[]) {
    this.#withheld = withheld;
  }

  async of({ prompt, vars, workspace, hidden, checks }: Case): Promise<CaseHashes> {
    const { folder, git, files, setup } = workspace;
    const fixture = folder && (await this.#contentOf(folder, this.#withheld));
    const start = hashOf([prompt, fixture, git?.commit, await this.#filesOf(files, this.#withheld), setup]);
    const added = await this.#filesOf(hidden, []);
    const fingerprints = checks.map((check) => {
      const readsVars = check.kind === "function" || check.kind === "module";
      return hashOf([checkFingerprint(check), needsWorkspace(check) && added, readsVars && vars]);
    });
    return { start, fingerprints, whole: hashOf([start, fingerprints]) };
  }

  async #filesOf(files: Files, withheld: readonly string[]): Promise<Record<string, unknown>> {
    const hashed: [string, unknown][] = [];
    for (const [name, file] of Object.entries(files))
      hashed.push([name, "from" in file ? await this.#contentOf(file.from, withheld) : file]);
    return Object.fromEntries(hashed);
  }

  async #contentOf(source: string, withheld: readonly string[]): Promise<string> {
    const key = `${withheld.length} ${source}`;
    const known = this.#contents.get(key);
    if (known) return known;
    const hash = createHash("sha256");
    for await (const entry of entriesOf(source, withheld)) {
      // Git rewrites its own files even when it only looks.
      if (entry.path.split("/").includes(".git")) continue;
      hash.update(`\0${entry.kind}\0${entry.path}\0${entry.kind === "link" ? entry.target : ""}`);
      if (entry.kind === "file") for await (const chunk of createReadStream(entry.from)) hash.update(chunk as Buffer);
    }
    const digest = hash.digest("hex");
    this.#contents.set(key, digest);
    return digest;
  }
}

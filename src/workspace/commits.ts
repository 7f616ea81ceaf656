import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";

export interface Identity {
  name: string;
  email: string;
}

export interface NewCommit {
  tree: string;
  parents: readonly string[];
  message: string;
  author: Identity;
}

function signature({ name, email }: Identity, now: Date): string {
  const plain = (text: string): string => text.replace(/[<>\n]/g, "").trim();
  const minutesEast = -now.getTimezoneOffset();
  const zone = String(Math.floor(Math.abs(minutesEast) / 60) * 100 + (Math.abs(minutesEast) % 60)).padStart(4, "0");
  return `${plain(name)} <${plain(email)}> ${Math.floor(now.getTime() / 1000)} ${minutesEast < 0 ? "-" : "+"}${zone}`;
}

/**
 * Stores a commit as `git commit-tree` would, and gives its id. Each merge needs three, and starting git for each
 * would hold up the merge queue and the main thread.
 */
export function writeCommit(
  { commonDir, objectFormat }: { commonDir: string; objectFormat: string },
  commit: NewCommit,
): string {
  const signed = signature(commit.author, new Date());
  const lines = [
    `tree ${commit.tree}`,
    ...[...new Set(commit.parents)].map((parent) => `parent ${parent}`),
    `author ${signed}`,
    `committer ${signed}`,
    "",
    `${commit.message.replaceAll("\0", "").trim()}\n`,
  ];
  return writeCommitObject(commonDir, objectFormat, Buffer.from(lines.join("\n")));
}

export function writeCommitObject(gitDir: string, objectFormat: string, content: Buffer): string {
  const object = Buffer.concat([Buffer.from(`commit ${content.length}\0`), content]);
  const id = createHash(objectFormat).update(object).digest("hex");

  const folder = join(gitDir, "objects", id.slice(0, 2));
  // `git gc` removes a file of this name, if a kill leaves it behind.
  const unfinished = join(folder, `tmp_obj_${randomUUID()}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(unfinished, deflateSync(object), { mode: 0o444 });
  renameSync(unfinished, join(folder, id.slice(2)));
  return id;
}

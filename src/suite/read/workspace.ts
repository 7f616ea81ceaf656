import { readdirSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { codeOf, messageOf } from "../../base/errors.js";
import type { Files, WorkspaceSource } from "../suite.js";
import type { Columns } from "./columns.js";
import { existingPath } from "./reading.js";
import type { Value } from "../../config/data/value.js";

/** A path in an attempt's folder, written at `at`. */
export function innerPath(at: Value, written: string): string {
  const path = posix.normalize(written).replace(/(?<=.)\/$/, "");
  if (/^(\/|~\/|\.\.(\/|$))/.test(path) || path.includes("\0")) {
    at.fail(`the path ${JSON.stringify(written)} leaves the workspace. Write it relative to the workspace's top.`);
  }
  return path === "." ? at.fail(`the path ${JSON.stringify(written)} names no file in the workspace.`) : path;
}

/** Paths, each with its content or `{ from }`. Content is not filled, since code is full of braces. */
export function readFiles(value: Value | undefined, name: string, columns: Columns): Files {
  const entries = [...(value?.fields(name) ?? [])].map(([path, file]): [string, Files[string]] => {
    const target = innerPath(file, path);
    if (!file.isMapping) return [target, { content: file.text(path) }];
    const [only, ...others] = file.fields(`the file ${path}`, ["from", "content"]);
    if (!only || others.length > 0) return file.fail(`the file ${path} needs either from or content.`);
    const [key, source] = only;
    if (key === "content") return [target, { content: columns.text(source, key) }];
    return [target, { from: pathAt(source, key, columns, "file or folder") }];
  });
  return Object.fromEntries(entries);
}

export function readWorkspace(value: Value | undefined, columns: Columns): WorkspaceSource {
  if (!value) return { files: {} };
  if (!value.isMapping) return { folder: pathAt(value, "workspace", columns, "folder"), files: {} };
  const fields = value.fields("workspace", ["folder", "git", "commit", "files"]);
  const [folder, git, commit] = [fields.get("folder"), fields.get("git"), fields.get("commit")];
  const files = readFiles(fields.get("files"), "files", columns);
  if (!git) return commit?.fail("commit needs git, the repository.") ?? { ...readWorkspace(folder, columns), files };
  if (folder) folder.fail("a workspace has either folder or git.");
  if (/^(\w+:\/\/|\w+@.+:)/.test(git.text("git"))) git.fail("git must be a local repository. Clone it first.");
  const repository = pathAt(git, "git", columns, "folder");
  return { git: { repository, commit: commit ? columns.text(commit, "commit").trim() : "HEAD" }, files };
}

/** A folder, whose content goes on top of the workspace; files, which keep their names; or a mapping as for `files`. */
export function readHidden(value: Value | undefined, columns: Columns, secretPaths: Set<string>): Files {
  const entries = (value?.items() ?? []).flatMap((item) => {
    if (item.isMapping) {
      const wrapped = item.get("files");
      const isWrapped = wrapped?.isMapping && !wrapped.get("from") && item.fields("hidden").size === 1;
      const files = readFiles(isWrapped ? wrapped : item, "hidden", columns);
      for (const file of Object.values(files)) if ("from" in file) secretPaths.add(file.from);
      return Object.entries(files);
    }
    const path = pathAt(item, "hidden", columns, "file or folder");
    secretPaths.add(path);
    return contentOf(item, path).map((from): [string, Files[string]] => [basename(from), { from }]);
  });
  return Object.fromEntries(entries);
}

function contentOf(at: Value, path: string): string[] {
  try {
    return readdirSync(path).map((name) => join(path, name));
  } catch (error) {
    return codeOf(error) === "ENOTDIR" ? [path] : at.fail(`${path} cannot be read: ${messageOf(error)}.`);
  }
}

export function pathAt(at: Value, name: string, columns: Columns, kind: Parameters<typeof existingPath>[2]): string {
  const written = columns.text(at, name);
  return written.trim() ? existingPath(at, written, kind) : at.fail(`${name} must not be empty.`);
}

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { UsageError } from "../../src/base/errors.js";
import { loadSuite, type Selection } from "../../src/suite/read/load.js";
import { tempFolder } from "../support/folders.js";

type Files = Record<string, string | Uint8Array>;

/** Writes `files` and loads the first. */
export async function load(files: Files, selection?: Selection) {
  const folder = tempFolder(files);
  return { folder, ...(await loadSuite(join(folder, Object.keys(files)[0] as string), selection)) };
}

/** Why the first of `files` is refused, without the folder's path. */
export async function refusal(files: Files, selection?: Selection) {
  const error: unknown = await load(files, selection).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  return (error as Error).message.replace(/\S*brood-test-\w+\/?/g, "");
}

/** Makes `folder` a repository, and gives its one commit. */
export function commitAll(folder: string) {
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: folder,
      encoding: "utf8",
    });
  git("init", "-q", "-b", "main");
  git("add", ".");
  git("commit", "-qm", "first");
  return git("rev-parse", "HEAD").trim();
}

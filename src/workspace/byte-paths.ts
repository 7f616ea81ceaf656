import { lstatSync, type Stats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { codeOf } from "../base/errors.js";

/** A relative path with one character for each of its bytes, since a file's name need not be valid UTF-8. */
export type BytePath = string;

export function toBytePath(text: string): BytePath {
  return Buffer.from(text).toString("latin1");
}

export function toText(path: BytePath): string {
  return Buffer.from(path, "latin1").toString();
}

export function foldCase(path: BytePath): string {
  return toText(path).toLowerCase();
}

export function onDisk(root: string, path: BytePath): Buffer {
  return Buffer.from(`${toBytePath(root)}/${path}`, "latin1");
}

export function absolute(root: string, path: BytePath): BytePath {
  return `${toBytePath(root).replace(/\/$/, "")}/${path}`;
}

export function splitAtNul(output: BytePath): BytePath[] {
  return output.split("\0").filter(Boolean);
}

export function joinWithNul(paths: readonly BytePath[]): Buffer {
  return Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");
}

export function withoutEndSlash(path: BytePath): BytePath {
  return path.endsWith("/") ? path.slice(0, -1) : path;
}

/** Outermost first. */
export function foldersAbove(path: BytePath): BytePath[] {
  const folders: BytePath[] = [];
  for (let end = path.indexOf("/"); end !== -1; end = path.indexOf("/", end + 1)) folders.push(path.slice(0, end));
  return folders;
}

export function isWithin(path: BytePath, tops: ReadonlySet<BytePath>): boolean {
  return tops.has(path) || foldersAbove(path).some((folder) => tops.has(folder));
}

/** Drops each path that lies under another. */
export function outermost(paths: Iterable<BytePath>): BytePath[] {
  const all = new Set(paths);
  return [...all].filter((path) => !foldersAbove(path).some((folder) => all.has(folder)));
}

export async function pathsIn(root: string, folder: BytePath): Promise<BytePath[]> {
  return (await readdir(onDisk(root, folder), "latin1")).map((name) => `${folder}/${name}`);
}

/** What is at `path`, following no link on the way. */
export async function statIn(root: string, path: BytePath): Promise<Stats | undefined> {
  try {
    for (const folder of foldersAbove(path)) {
      // Folders are in the kernel's cache, and a trip to the thread pool for each would cost ten times as much.
      if (!lstatSync(onDisk(root, folder)).isDirectory()) return undefined;
    }
    return await lstat(onDisk(root, path));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

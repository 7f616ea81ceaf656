// Finds the files in a project that may hold secrets. That is asked before most commands, so folders are not read twice.
import { statSync } from "node:fs";
import { realPath } from "./paths.js";
import { isConfigPath, isSecretPath } from "./secrets.js";
import { entriesOf, INSTALLED, MAX_ENTRIES } from "./shell/tree.js";

const SKIPPED = new Set([...INSTALLED, ".git"]);
/** A folder that changed less long ago may change again with no new time. Some file systems count in two seconds. */
const SETTLED_MS = 2000;
const MAX_FOLDERS_REMEMBERED = 50_000;

interface Listing {
  version: string;
  entryCount: number;
  folders: string[];
  files: string[];
}

const listings = new Map<string, Listing>();

function listingOf(folder: string): Listing | undefined {
  let stats: { ino: number; mtimeMs: number; ctimeMs: number };
  try {
    stats = statSync(`${folder}/`);
  } catch {
    return undefined;
  }
  const version = `${stats.ino} ${stats.mtimeMs} ${stats.ctimeMs}`;
  const known = listings.get(folder);
  if (known?.version === version) return known;

  const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS;
  const entries = entriesOf(`${folder}/`);
  const listing: Listing = { version, entryCount: entries.length, folders: [], files: [] };
  for (const entry of entries) {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory() && !SKIPPED.has(entry.name)) listing.folders.push(path);
    if (!entry.isDirectory() && (isSecretPath(path) || isConfigPath(path))) listing.files.push(path);
  }
  if (listings.size >= MAX_FOLDERS_REMEMBERED) listings.clear();
  if (isSettled) listings.set(folder, listing);
  return listing;
}

/** Those under `root` whose names mark them as files of secrets or of settings, nearest first. */
export function mayHoldSecretsUnder(root: string): string[] {
  const folders = [realPath(root).replace(/\/$/, "")];
  const files: string[] = [];
  let entryCount = 0;
  for (const folder of folders) {
    const listing = listingOf(folder);
    if (!listing) continue;
    for (const file of listing.files) files.push(file);
    entryCount += listing.entryCount;
    if (entryCount > MAX_ENTRIES) break;
    for (const inner of listing.folders) folders.push(inner);
  }
  return files;
}

import { readFileSync } from "node:fs";

export function packageVersion(): string {
  // This runs in dist/, so the manifest is one folder up.
  return JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version;
}

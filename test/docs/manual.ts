import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const inFolder = (folder: string) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

/** Every page, by its path in the repository. */
export const PAGES = new Map(
  [".", "docs", "examples"].flatMap(inFolder).map((path) => [path, readFileSync(join(ROOT, path), "utf8")]),
);

export function blocksOf(page: string, ...languages: string[]): string[] {
  const blocks = [...(PAGES.get(page) ?? "").matchAll(/^```(\w*)\n(.*?)^```/gms)];
  return blocks.filter(([, language = ""]) => languages.includes(language)).map(([, , code = ""]) => code);
}

export function pagesWith(...languages: string[]): string[] {
  return [...PAGES.keys()].filter((page) => blocksOf(page, ...languages).length > 0);
}

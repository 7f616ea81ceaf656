import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { filePath, fileText, range } from "./content.js";

export const ITEMS_FILE = "parts.txt";

/**
 * Fills the folder that the contenders work in.
 * @param {import("./workloads.js").Workload} workload
 */
export function writeProject(folder, { kind, children, reads, fileBytes }) {
  mkdirSync(join(folder, "src"), { recursive: true });
  const paths = range(children).flatMap((part) => range(reads).map((read) => filePath(part, read)));
  for (const path of paths) writeFileSync(join(folder, path), fileText(path, fileBytes));
  if (kind === "map") writeFileSync(join(folder, ITEMS_FILE), `${range(children).join("\n")}\n`);
}

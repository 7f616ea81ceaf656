import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../base/errors.js";
import { flagOf } from "./options.js";

export function realFolder(path: string, option: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new UsageError(`${flagOf(option)}: ${resolve(path)} is not a folder.`);
}

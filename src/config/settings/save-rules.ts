import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import { realPath } from "../../policy/paths.js";
import { parseJson } from "../files/json.js";
import { readText, statOf } from "../files/text-file.js";
import { isUsersOwn, projectAt } from "../places.js";
import { isTrusted, storeTrust } from "../trust/store.js";
import { digestsOfFile } from "../user-files.js";

const FILE_NAME = "settings.local.json";

/** Keeps the file's comments and layout. */
async function withRules(path: string, rules: readonly string[]): Promise<string> {
  const { applyEdits, modify } = await import("jsonc-parser");
  let text = readText(path)?.trim() || "{}";
  const { fields } = await parseJson(path, text);
  const { allow = [] } = (fields.permissions ?? {}) as { allow?: string[] };
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  for (const rule of rules.filter((each) => !allow.includes(each)))
    text = applyEdits(text, modify(text, ["permissions", "allow", -1], rule, { formattingOptions }));
  return `${text}\n`;
}

/** Adds allow rules to the user's own settings for the project, and gives that file's path. */
export async function saveRules(rules: readonly string[], place: { cwd: string; home: string }): Promise<string> {
  const { root } = projectAt(place.cwd);
  const path = join(root, ".brood", FILE_NAME);
  const folder = dirname(path);
  if (statOf(folder) && isUsersOwn(folder, place.home))
    throw new UsageError(`${root} is no project. Add the rule to ${join(folder, "settings.json")} yourself.`);
  if (realPath(path) !== path) throw new UsageError(`${path} leads to ${realPath(path)}, so it is left alone.`);
  // Trusting the new rule trusts the whole file.
  if (!isTrusted(place.home, root, await digestsOfFile(path, place)))
    throw new UsageError(`${path} has settings that you have not trusted. Run \`brood trust\` first.`);
  const { default: writeFileAtomic } = await import("write-file-atomic");
  try {
    const text = await withRules(path, rules);
    if (mkdirSync(folder, { recursive: true })) writeFileSync(join(folder, ".gitignore"), `.gitignore\n${FILE_NAME}\n`);
    await writeFileAtomic(path, text);
  } catch (error) {
    throw new UsageError(`The rule cannot be saved in ${path}: ${messageOf(error)}`);
  }
  await storeTrust(place.home, root, await digestsOfFile(path, place));
  return path;
}

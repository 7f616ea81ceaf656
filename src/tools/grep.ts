import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { firstNames, plural } from "../base/text.js";
import { atLeast, withinMaxBytes } from "./files/bounds.js";
import { CONTENT_FLAGS, ContentFormatter } from "./files/grep-output.js";
import { type GrepScope, grepScope, grepStart } from "./files/grep-scope.js";
import { isBinary, LARGE_FILE_BYTES, searchLargeFile } from "./files/large-file.js";
import { withMaskedCopies } from "./files/masked-copies.js";
import { displayPath } from "./files/paths.js";
import { ResultList } from "./files/result-list.js";
import { matching, ripgrep } from "./files/ripgrep.js";
import { type SizedFile, sizeOf, unusualFilesIn } from "./files/survey.js";
import type { Tool, ToolContext } from "./tool.js";

const DEFAULT_LIMIT = 250;
/** It is an argument of ripgrep, and Linux takes none over 128 KiB. */
const MAX_PATTERN_LENGTH = 40_000;
/** A search across lines holds the whole file, and every match in it. */
const MAX_MULTILINE_BYTES = 16 * 1024 * 1024;

const schema = z.object({
  pattern: z
    .string()
    .refine((pattern) => pattern.length <= MAX_PATTERN_LENGTH, `must be at most ${MAX_PATTERN_LENGTH} characters long`),
  path: z.string().optional().describe("File or folder"),
  glob: z.string().optional().describe("Such as *.{ts,js}"),
  type: z.string().optional().describe("Such as py"),
  output_mode: z.enum(["files_with_matches", "content", "count"]).optional(),
  "-A": z.number().optional(),
  "-B": z.number().optional(),
  "-C": z.number().optional(),
  context: z.number().optional(),
  "-n": z.boolean().optional(),
  "-i": z.boolean().optional(),
  "-o": z.boolean().optional(),
  multiline: z.boolean().optional(),
  head_limit: z.number().optional().describe(`Default ${DEFAULT_LIMIT}; 0 for all`),
  offset: z.number().optional().describe("Results to skip"),
});
type Input = z.infer<typeof schema>;

export const grepTool: Tool<Input> = {
  name: "Grep",
  description:
    "Search file contents with a ripgrep regex. Lists matching files unless output_mode is content, which shows " +
    "numbered lines; flags are as in rg. Skips what .gitignore does, unless path names it.",
  input: schema,
  concurrent: () => true,
  access: (input, cwd) => ({ kind: "read", path: grepStart(input, cwd).start }),
  summarize: (input) => (input.path ? `${input.pattern} in ${input.path}` : input.pattern),
  run: withinMaxBytes(async (input, context) => {
    const scope = await grepScope(input, context.policy, context.env);
    const { secrets, large, settings } = await survey(scope, context);
    const tooLarge = input.multiline ? large.filter(({ size }) => size > MAX_MULTILINE_BYTES) : [];
    const paths = large.filter((file) => !tooLarge.includes(file)).map(({ path }) => path);
    const names = firstNames(
      tooLarge.map(({ path }) => displayPath(join(scope.folder, path), context.policy.cwd)),
      1,
    );
    const notes = [
      secrets > 0 && `[Skipped ${plural(secrets, "file")} of secrets.]`,
      tooLarge.length > 0 && `[Too large for multiline, and not searched: ${names}]`,
    ].filter(Boolean);
    const maxBytes = context.maxBytes - Buffer.byteLength(names);
    const hasSmall = scope.file === undefined || large.length + settings.length === 0;
    const results = await search(input, scope, { hasSmall, large: paths, settings }, { ...context, maxBytes });
    return { text: [results, ...notes].join("\n") };
  }),
};

/** Searches the small files together, and then each large one, and each file of settings that holds secrets. */
async function search(
  input: Input,
  scope: GrepScope,
  files: { hasSmall: boolean; large: readonly string[]; settings: readonly string[] },
  { policy, signal, env, maxBytes }: ToolContext,
): Promise<string> {
  const offset = atLeast(0, input.offset);
  const list = new ResultList(atLeast(0, input.head_limit ?? DEFAULT_LIMIT) || Infinity, maxBytes);
  const separated = contextLines(input).some((count) => count > 0);
  const content = new ContentFormatter({ numbered: input["-n"] ?? true, separated, maxBytes });
  let current = { path: "", shown: false };
  let skipped = 0;
  let isMasked = false;

  const onLine = (line: string): boolean => {
    const nul = line.indexOf("\0");
    if (nul === -1 && input.output_mode === "content") {
      // Ripgrep remarks on a binary file in place of its lines.
      return scope.file === undefined || list.add("The file is binary and matches. Its content is not shown.");
    }
    const path = line.slice("./".length, nul === -1 ? undefined : nul);
    if (path !== current.path)
      current = {
        path,
        shown: isMasked || (scope.isWanted(path) && !scope.isSecret(path) && !files.settings.includes(path)),
      };
    if (!current.shown) return true;
    if (skipped < offset) {
      skipped++;
      return true;
    }
    const name = displayPath(join(scope.folder, path), policy.cwd);
    if (nul === -1) return list.add(name);
    const record = line.slice(nul + 1);
    return list.add(input.output_mode === "count" ? `${name}:${record}` : content.format(name, record));
  };
  const flags = [...scope.flags, `--max-filesize=${LARGE_FILE_BYTES}`, ...matchFlags(input), ...outputFlags(input)];
  if (files.hasSmall) await ripgrep({ ...scope, flags, signal, env }, onLine);
  for (const file of files.large) {
    if (list.overflowed) break;
    const call = { folder: scope.folder, file, signal, env };
    if (input.output_mode !== "count") {
      await searchLargeFile({ ...call, flags: [...matchFlags(input), ...outputFlags(input)] }, onLine);
      continue;
    }
    // Ripgrep would count each piece of a long line.
    let count = 0;
    const everyLine = outputFlags({ pattern: "", output_mode: "content", "-o": input["-o"] });
    await searchLargeFile({ ...call, flags: [...matchFlags(input), ...everyLine] }, () => ++count > 0);
    if (count > 0) onLine(`./${file}\0${count}`);
  }
  [isMasked, current] = [true, { path: "", shown: false }];
  await withMaskedCopies(list.overflowed ? [] : files.settings, scope, (folder, file) =>
    ripgrep({ folder, file, flags: [...matchFlags(input), ...outputFlags(input)], signal, env }, onLine),
  );

  if (list.lines.length === 0) return skipped > 0 ? `offset ${offset} is past all ${skipped} results.` : "No matches.";
  const more = `\n[More results not shown. Continue with offset=${offset + list.lines.length}, or narrow the search.]`;
  return list.lines.join("\n") + (list.overflowed ? more : "");
}

/** Secrets are counted apart from the search: a count of only those that match would give their content away, guess by guess. */
async function survey(
  scope: GrepScope,
  { signal, env }: ToolContext,
): Promise<{ secrets: number; large: SizedFile[]; settings: string[] }> {
  let secrets = 0;
  const found: SizedFile[] = [];
  const settings: string[] = [];
  // Ripgrep would say that a file that it cannot open has no match.
  const { file: named } = scope;
  if (named !== undefined) accessSync(join(scope.folder, named), constants.R_OK);
  const files =
    named === undefined
      ? await unusualFilesIn(scope, signal, env)
      : [{ path: named, size: sizeOf(join(scope.folder, named)) }];
  for (const { path, size } of matching(() => files.filter((file) => scope.isWanted(file.path)))) {
    if (scope.isSecret(path)) secrets++;
    else if (scope.hiddenIn(path).length > 0) settings.push(path);
    else if (size > LARGE_FILE_BYTES) found.push({ path, size });
  }
  if (named !== undefined) return { secrets, large: found, settings };
  const large: SizedFile[] = [];
  for (const file of found) if (!(await isBinary(join(scope.folder, file.path)).catch(() => true))) large.push(file);
  return { secrets, large, settings };
}

function matchFlags(input: Input): string[] {
  const flags = [`--regexp=${input.pattern}`];
  // This lets $ match before CRLF, but forbids searching for a CR.
  if (!/\\r|\r/.test(input.pattern)) flags.push("--crlf");
  if (input["-i"]) flags.push("--ignore-case");
  if (input.multiline) flags.push("--multiline", "--multiline-dotall");
  return flags;
}

function outputFlags(input: Input): string[] {
  const mode = input.output_mode ?? "files_with_matches";
  if (mode === "files_with_matches") return ["--files-with-matches"];
  const flags = ["--with-filename", "--null", ...(input["-o"] ? ["--only-matching"] : [])];
  if (mode === "count") return [...flags, "--count"];
  const [before, after] = contextLines(input);
  return [...flags, ...CONTENT_FLAGS, `--before-context=${before}`, `--after-context=${after}`];
}

function contextLines(input: Input): [before: number, after: number] {
  const both = input["-C"] ?? input.context;
  return [atLeast(0, input["-B"] ?? both), atLeast(0, input["-A"] ?? both)];
}

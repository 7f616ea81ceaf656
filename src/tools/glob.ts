import { resolve } from "node:path";
import * as z from "zod";
import { hiddenUnder } from "../policy/guards.js";
import { withinMaxBytes } from "./files/bounds.js";
import { findFiles } from "./files/find-files.js";
import { splitPattern } from "./files/globs.js";
import { displayPath, resolvePath } from "./files/paths.js";
import { ResultList } from "./files/result-list.js";
import { searchableKind } from "./files/ripgrep.js";
import type { Tool } from "./tool.js";

const MAX_PATHS = 1000;

const schema = z.object({
  pattern: z.string(),
  path: z.string().optional().describe("Folder to search"),
});

export const globTool: Tool<z.infer<typeof schema>> = {
  name: "Glob",
  description:
    "List files by glob, such as src/**/*.{ts,js}; *.ts is the top level only. " +
    "Skips what .gitignore does, unless you name the ignored folder.",
  input: schema,
  concurrent: () => true,
  access: (input, cwd) => ({
    kind: "read",
    path: splitPattern(input.pattern, resolvePath(input.path ?? "", cwd)).folder,
  }),
  summarize: (input) => (input.path ? `${input.pattern} in ${input.path}` : input.pattern),
  run: withinMaxBytes(async (input, { policy, signal, env, maxBytes }) => {
    const { cwd } = policy;
    const folder = resolvePath(input.path ?? "", cwd);
    if (searchableKind(folder, cwd) !== "folder") throw new Error(`There is no folder ${displayPath(folder, cwd)}.`);
    const { paths, truncated } = await findFiles({
      cwd: folder,
      patterns: [input.pattern],
      hiddenUnder: (searched) => hiddenUnder(searched, policy.deny, policy),
      limit: MAX_PATHS,
      signal,
      env,
    });
    if (paths.length === 0) {
      return { text: `No files match.${input.pattern.includes("**") ? "" : " Use **/ to look in subfolders."}` };
    }

    const list = new ResultList(MAX_PATHS, maxBytes);
    for (const path of paths) list.add(displayPath(resolve(folder, path), cwd));
    const text = list.lines.join("\n");
    if (!truncated && !list.overflowed) return { text };
    const total = truncated ? `over ${paths.length}` : paths.length;
    return { text: `${text}\n[${list.lines.length} of ${total} files shown. Narrow the pattern or path to see more.]` };
  }),
};

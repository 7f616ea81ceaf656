import { dirname, resolve } from "node:path";
import { headBytes } from "../../base/text.js";
import { realPath } from "../../policy/paths.js";
import { listOf, parseMarkdown } from "../files/front-matter.js";
import { lineAt, lineFinder, markdownUnder, statOf } from "../files/text-file.js";
import { expandHome } from "../places.js";
import { orWarn, readProse } from "../reading.js";

export interface InstructionFile {
  path: string;
  text: string;
}

/** Decides whether a file is read. `importedAt` is the `file:line` that imports it. */
export type Gate = (path: string, importedAt?: string) => boolean;

export interface Rule {
  path: string;
  body: string;
  /** It applies once a file that matches one is read, or always if there are none. */
  globs: string[];
}

const MAX_HOPS = 4;
const MAX_FILE_BYTES = 100_000;
const MAX_TOTAL_BYTES = 300_000;
// An unclosed fence or comment runs to the end, which also keeps these searches linear.
const FENCE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))/.source;
const COMMENT = /<!--[\s\S]*?(?:(-->)|(?![\s\S]))/.source;
const CODE_SPAN = /`[^`\n]*`/.source;
const IMPORT = /(?<![^\s(])@((?:\\ |[^\s`])+)/.source;
const FENCE_OR_COMMENT = new RegExp(`${FENCE}|^[ \\t]*${COMMENT}[ \\t]*\\n?`, "gm");
const IMPORT_OR_INERT = new RegExp([FENCE, COMMENT, CODE_SPAN, IMPORT].join("|"), "gm");

/** Gathers instruction files with what they import, each once. */
export class Collector {
  readonly files: InstructionFile[] = [];
  readonly #seen = new Set<string>();
  #room = MAX_TOTAL_BYTES;

  constructor(private readonly warnings: string[]) {}

  /** `known` is the file's text, if that has been read already. */
  async add(path: string, gate: Gate, known?: string): Promise<void> {
    if (known !== undefined || (statOf(path) && gate(path))) await this.#add(path, gate, 0, known);
  }

  async #add(path: string, gate: Gate, hops: number, known?: string): Promise<void> {
    const real = realPath(path);
    if (this.#seen.has(real)) return;
    this.#seen.add(real);
    const whole = known ?? (await orWarn(this.warnings, "It is left out.", () => readProse(path, this.warnings))) ?? "";
    const written = headBytes(whole, Math.min(MAX_FILE_BYTES, this.#room));
    if (written !== whole) {
      const caps = `${MAX_FILE_BYTES / 1000} kB a file and ${MAX_TOTAL_BYTES / 1000} kB in all`;
      this.warnings.push(`${path}:${lineAt(whole, written.length)}: cut here, as instructions may take ${caps}.`);
    }
    this.#room -= Buffer.byteLength(written);
    const text = written.replace(FENCE_OR_COMMENT, (match, _fence, commentEnd) => (commentEnd ? "" : match)).trim();
    if (text) this.files.push({ path, text });

    const lineOf = lineFinder(written);
    for (const { 3: mention, index } of written.matchAll(IMPORT_OR_INERT)) {
      const target = mention && importedFile(mention, dirname(real));
      if (!target || this.#seen.has(realPath(target))) continue;
      const origin = `${path}:${lineOf(index)}`;
      if (hops === MAX_HOPS) this.warnings.push(`${origin}: not imported, as imports go at most ${MAX_HOPS} deep.`);
      else if (gate(target, origin)) await this.#add(target, gate, hops + 1);
    }
  }
}

/** A mention that names no file, such as a person or a package, is only text. */
function importedFile(mention: string, folder: string): string | undefined {
  const written = expandHome(mention.replaceAll("\\ ", " "));
  return [written, written.replace(/#.*|[.,;:!?)]{1,4}$/, "")]
    .map((name) => resolve(folder, name))
    .find((path) => statOf(path)?.isFile());
}

export async function rulesIn(folder: string, gate: Gate, warnings: string[]): Promise<Rule[]> {
  const rules: Rule[] = [];
  for (const path of markdownUnder(folder, warnings).filter((file) => gate(file))) {
    await orWarn(warnings, "The rule is left out.", async () => {
      const { fields, body } = await parseMarkdown(path, readProse(path, warnings) ?? "");
      rules.push({ path, body, globs: listOf(fields.paths) ?? [] });
    });
  }
  return rules;
}

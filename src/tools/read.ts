import * as z from "zod";
import { roomFor } from "../base/descriptors.js";
import { Lock } from "../base/lock.js";
import { maskedValuesOf } from "../policy/known-secrets.js";
import { Mask } from "../policy/mask.js";
import { realPath } from "../policy/paths.js";
import { ALL_UNREAD } from "../transcript/seen-files.js";
import { atLeast, withinMaxBytes } from "./files/bounds.js";
import { imageTypeOf, readImage } from "./files/image.js";
import { OpenFile } from "./files/open-file.js";
import { displayPath, resolvePath } from "./files/paths.js";
import { type Page, type PageRequest, readPage } from "./files/text-page.js";
import type { Tool, ToolContext, ToolOutput } from "./tool.js";

const DEFAULT_LINES = 2000;
/** Like git, we call a file binary if a NUL comes this early. */
export const SNIFF_BYTES = 8000;
const MASK_NOTE = "\n[Its secrets are shown as stars.]";

let turns: Lock | undefined;

const schema = z.object({
  file_path: z.string(),
  offset: z.number().optional().describe("First line, from 1"),
  limit: z.number().optional().describe(`Lines (default ${DEFAULT_LINES})`),
  column: z.number().optional().describe("Show only line `offset`, from this byte on"),
});
type Input = z.infer<typeof schema>;
type Extent = Pick<PageRequest, "limit" | "keepsLongLines"> & { refusesBinary?: boolean };

export const readTool: Tool<Input> = {
  name: "Read",
  description:
    "Read a text file as numbered lines, or view an image. Paths may be relative to the working folder. " +
    "A cut result says how to continue.",
  input: schema,
  concurrent: () => true,
  access: (input, cwd) => ({ kind: "read", path: resolvePath(input.file_path, cwd) }),
  summarize: (input) => input.file_path,
  run: reading({ limit: DEFAULT_LINES }),
};

/** For a map's `{content}`: no line is left out or cut while there is room, and a file with no text is an error. */
export const wholeReadTool: Tool<Input> = {
  ...readTool,
  run: reading({ limit: Number.POSITIVE_INFINITY, keepsLongLines: true, refusesBinary: true }),
};

function reading(extent: Extent): Tool<Input>["run"] {
  return withinMaxBytes((input, context) =>
    (turns ??= new Lock(roomFor("reads"))).run(() => read(input, extent, context), context.signal),
  );
}

async function read(input: Input, extent: Extent, context: ToolContext): Promise<ToolOutput> {
  const path = resolvePath(input.file_path, context.policy.cwd);
  const name = displayPath(path, context.policy.cwd);
  const file = new OpenFile(path, name);
  try {
    const real = realPath(path);
    const { unread = ALL_UNREAD, ...output } = await show(file, real, name, input, extent, context);
    return { ...output, seen: { path: real, version: file.version, ...(unread.length > 0 && { unread }) } };
  } finally {
    file.close();
  }
}

async function show(
  file: OpenFile,
  path: string,
  name: string,
  input: Input,
  extent: Extent,
  context: ToolContext,
): Promise<ToolOutput & Partial<Page>> {
  if (file.size === 0) return { text: `${name} is empty.`, unread: [] };
  const head = await file.slice(0, SNIFF_BYTES);
  const imageType = imageTypeOf(head);
  if (imageType) return readImage(file, name, imageType);
  if (head.includes(0)) {
    const text = `${name} is a binary file of ${file.size} bytes. Read shows only UTF-8 text.`;
    if (extent.refusesBinary) throw new Error(text);
    return { text };
  }

  const request = {
    ...extent,
    offset: atLeast(1, input.offset),
    limit: atLeast(0, input.limit) || extent.limit,
    // Some models fill every optional number with 0.
    column: atLeast(0, input.column) || undefined,
  };
  const mask = new Mask(maskedValuesOf(path, context.policy, context.env));
  if (mask.isEmpty) return readPage(file, request, context.maxBytes, context.signal);
  const bytes = mask.apply(file.readAll());
  const masked = {
    size: bytes.length,
    slice: async (start: number, length: number) => bytes.subarray(start, start + length),
  };
  const page = await readPage(masked, request, context.maxBytes - MASK_NOTE.length, context.signal);
  return { ...page, text: page.text + MASK_NOTE };
}

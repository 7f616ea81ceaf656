import * as z from "zod";

const rangeSchema = z.tuple([z.number(), z.number()]);
/** Bytes of a file, from the first up to the second. */
export type ByteRange = z.infer<typeof rangeSchema>;

/** A call showed this version of this file: all of it, or all but what is `unread`. */
export const seenSchema = z.object({ path: z.string(), version: z.string(), unread: z.array(rangeSchema).optional() });
export type Seen = z.infer<typeof seenSchema>;

export const ALL_UNREAD: ByteRange[] = [[0, Number.MAX_SAFE_INTEGER]];

/** What an agent knows of one file. */
export interface SeenFile {
  version: string;
  unread: ByteRange[];
  /** The oldest result that this knowledge rests on. */
  since: number;
}

function overlapOf(first: readonly ByteRange[], second: readonly ByteRange[]): ByteRange[] {
  const pairs = first.flatMap(([a, b]) => second.map(([c, d]): ByteRange => [Math.max(a, c), Math.min(b, d)]));
  return pairs.filter(([start, end]) => start < end);
}

/** Adds what result number `n` of `tool` showed. Pages of one version add up, and an edit builds on what was known. */
export function addSeen(files: Map<string, SeenFile>, { path, version, unread }: Seen, tool: string, n: number): void {
  const known = files.get(path);
  const earlier = unread && known?.version === version ? known : undefined;
  const isPart = earlier !== undefined && earlier.unread !== ALL_UNREAD;
  // The newest goes last, and so wins when an agent's earlier folders are taken for one.
  files.delete(path);
  files.set(path, {
    version,
    unread: unread && earlier ? overlapOf(unread, earlier.unread) : (unread ?? []),
    since: known && (isPart || tool === "Edit") ? known.since : n,
  });
}

/** A file whose text has left the agent's context must be read again before it is replaced. */
export function forgetSeen(files: Map<string, SeenFile>, isGone: (n: number) => boolean): void {
  for (const [path, file] of files) if (isGone(file.since)) files.set(path, { ...file, unread: ALL_UNREAD });
}

// Moves trees between two stores that share no disk.
import type { Store } from "./store.js";

const MIB = 2 ** 20;
/** For one file, and for all that one call changes. A pack is held in memory at both ends. */
const MAX_MIB = 100;
const PACK_BYTES = 16 * MIB;
/** Git's own threshold: with fewer objects, a pack of their own would only slow every later command. */
const MAX_UNPACKED = 100;
const HISTORY =
  /^((ORIG_|MERGE_|REVERT_|CHERRY_PICK_)?HEAD|MERGE_(MSG|MODE)|index|shallow|packed-refs|info\/exclude|(refs|logs)\/.*|objects\/(pack|[0-9a-f]{2})\/.*)$/;
const PACK = ["pack-objects", "--stdout", "--quiet", "--window=0", "--compression=1"];

/** No other worker could save it either. */
export class TooMuchToSave extends Error {}

export interface ListedObject {
  id: string;
  bytes: number;
}

async function linesOf(output: ReturnType<Store["git"]>): Promise<string[]> {
  return (await output).bytes.toString().split("\n").filter(Boolean);
}

function inputOf(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

/** The objects of `tree`, but for those of `known`, if the store has that. */
export async function listObjects(store: Store, tree: string, known?: string): Promise<ListedObject[]> {
  const range = known ? [tree, `^${known}`] : [tree];
  const { bytes: input } = await store.git(["rev-list", "--objects", "--ignore-missing", ...range]);
  const sized = await linesOf(store.git(["cat-file", "--batch-check=%(objectname) %(objectsize) %(rest)"], { input }));
  return sized.map((line) => {
    const [id = "", size, ...path] = line.split(" ");
    if (Number(size) > MAX_MIB * MIB)
      throw new Error(
        `${path.join(" ")} is over the ${MAX_MIB} MiB that a file may have to travel. Have git ignore it.`,
      );
    return { id, bytes: Number(size) };
  });
}

/** The places in `ids` of the objects that the store lacks. */
export async function findMissing(store: Store, ids: readonly string[]): Promise<number[]> {
  const found = await linesOf(store.git(["cat-file", "--batch-check=there"], { input: inputOf(ids) }));
  return found.flatMap((line, place) => (line === "there" ? [] : [place]));
}

/** Packs as many of the first objects as are convenient to send at once. */
export async function packSome(
  store: Store,
  objects: readonly ListedObject[],
): Promise<{ count: number; pack: Buffer }> {
  let total = 0;
  const count = objects.findIndex(({ bytes }) => (total += bytes) >= PACK_BYTES) + 1 || objects.length;
  const input = inputOf(objects.slice(0, count).map(({ id }) => id));
  return { count, pack: (await store.git(PACK, { input })).bytes };
}

/** All that `wanted` lead to and `known` do not. Some of it may lie in the folder `moreObjects`. */
export async function packChanges(
  store: Store,
  known: readonly string[],
  wanted: readonly string[],
  moreObjects?: string,
): Promise<Buffer> {
  const input = inputOf([...wanted, ...known.map((id) => `^${id}`)]);
  const env = moreObjects === undefined ? undefined : { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(moreObjects) };
  const { bytes } = await store.git([...PACK, "--revs"], { input, env });
  if (bytes.length <= MAX_MIB * MIB) return bytes;
  throw new TooMuchToSave(
    `its changes are over the ${MAX_MIB} MiB that can travel at once. Have git ignore what is built.`,
  );
}

/** With `whole`, git checks that every object is sound and that all it refers to is there. */
export async function unpack(store: Store, pack: Buffer, whole = false): Promise<void> {
  const isSmall = pack.length < 12 || pack.readUInt32BE(8) < MAX_UNPACKED;
  const command = isSmall ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"];
  await store.git(whole ? [...command, "--strict"] : command, { input: pack });
}

/** Of a tree that holds a `.git` folder, only the history. Its configuration may have a password, or run anything. */
export async function historyIn(store: Store, tree: string): Promise<string> {
  const others = (await store.filesOf(tree))
    // Git would write through a link.
    .filter(({ mode, path }) => !mode.startsWith("100") || !HISTORY.test(path))
    .map(({ path }) => [path, undefined] as const);
  return others.length === 0 ? tree : store.withEntries(tree, others);
}

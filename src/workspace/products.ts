// What a check builds where git does not ignore it. An agent that runs the check would hand that in as its work.
import { lutimes } from "node:fs/promises";
import { fillItem } from "../base/fill-item.js";
import { firstNames } from "../base/text.js";
import type { Written } from "../transcript/outcome.js";
import { type BytePath, isWithin, onDisk, splitAtNul, statIn, toBytePath, toText } from "./byte-paths.js";
import { checkSnapshot } from "./checking.js";
import type { Copy } from "./copy.js";
import { isManifest } from "./manifests.js";
import type { Change, Store } from "./store.js";
import type { LandOptions, Work } from "./work.js";
import type { View, Workspace } from "./workspace.js";

/** Older than any source file, so that a build tool makes the file again. */
const LONG_AGO = new Date("2000-01-01T00:00:00Z");
const BINARY = "-\t-\t";
/** A test writes these when they are missing, and they are meant to be committed. */
const RECORDED_BY_TESTS = /snapshot|cassette|golden|\.snap$|(^|\/)(testdata|fixtures)\//i;
const NAMES_SHOWN = 5;

async function committedTree(store: Store, { source }: View): Promise<string> {
  return source.history?.committedTree ?? (await store.git(["mktree"])).raw;
}

/** Text is left alone, since a check that formats would also rewrite the user's new source files. */
async function uncommittedBinaries(store: Store, view: View): Promise<BytePath[]> {
  const [committed, { snapshot }] = [await committedTree(store, view), view];
  const { raw } = await store.git(["diff-tree", "-r", "-z", "--numstat", "--diff-filter=A", committed, snapshot.tree]);
  return splitAtNul(raw).flatMap((line) => (line.startsWith(BINARY) ? line.slice(BINARY.length) : []));
}

/**
 * To be called before a check runs in `copy`, which holds `view`. The function that it gives tells what the check has
 * made since: new files and folders, and earlier builds that it wrote again.
 */
export async function watchProducts(store: Store, copy: Copy, view: View): Promise<() => Promise<BytePath[]>> {
  const { root, folder } = copy;
  const [earlier, present] = await Promise.all([uncommittedBinaries(store, view), folder.others("all")]);
  for (const path of earlier) await lutimes(onDisk(root, path), LONG_AGO, LONG_AGO);
  return async () => {
    const [others, ignored] = await Promise.all([folder.others("all"), folder.others("ignored")]);
    const known = new Set([...present, ...ignored]);
    const products = others.filter((path) => !known.has(path));
    for (const path of earlier) if ((await statIn(root, path))?.mtimeMs !== LONG_AGO.getTime()) products.push(path);
    return products;
  };
}

/** The files of `work` that only some program wrote. */
function unnamedIn({ state }: Workspace, agent: string, work: Work, written: Written): Change[] {
  const named = new Set([...written.filesChanged, ...state.filesMergedInto(agent)].map(toBytePath));
  return work.changes.filter(
    ({ path, after }) => after && !isWithin(path, named) && !isManifest(path) && !RECORDED_BY_TESTS.test(path),
  );
}

/** Those of the uncommitted `suspects` that the check makes again, when it runs on the work without them. */
async function rebuilt(
  workspace: Workspace,
  view: View,
  suspects: readonly Change[],
  { work, verify, item, signal }: LandOptions & { work: Work },
): Promise<Change[]> {
  const { store } = workspace;
  const committed = new Set((await store.filesOf(await committedTree(store, view))).map(({ path }) => path));
  const missing = suspects.filter(({ path }) => !committed.has(path));
  if (missing.length === 0) return [];
  const tree = await store.withEntries(
    work.tree,
    missing.map(({ path }) => [path, undefined]),
  );
  const made = new Set<Change>();
  const commands = verify.map((command) => fillItem(command, item));
  await checkSnapshot(workspace, view.source, store.commit(tree, [work.base.commit], "Sources"), commands, signal, {
    around: async (copy, run) => {
      const checked = await run();
      for (const change of missing) if (await statIn(copy.root, change.path)) made.add(change);
      return checked;
    },
  });
  return [...made];
}

/**
 * The first check cannot show what is built from one item, or from a new source. This takes such files out of the
 * agent's copy, and tells whether there were any.
 */
export async function dropProducts(
  workspace: Workspace,
  agent: string,
  written: Written,
  options: LandOptions & { work: Work },
): Promise<boolean> {
  const { store, state, pool } = workspace;
  const stay = state.activeStay(agent);
  const suspects = unnamedIn(workspace, agent, options.work, written);
  if (!stay || suspects.length === 0 || options.verify.length === 0) return false;
  const products = await rebuilt(workspace, await workspace.view(workspace.targetFor(stay.parent)), suspects, options);
  if (products.length === 0) return false;
  const { folder, root } = pool.of(stay);
  await workspace.lock.run(async () => {
    const earlier = products.map(({ path, before }) => [path, before] as const);
    await folder.checkOut(await store.withEntries((await folder.read()).tree, earlier));
    for (const { path, before } of products) if (before) await lutimes(onDisk(root, path), LONG_AGO, LONG_AGO);
  });
  const names = firstNames(
    products.map(({ path }) => toText(path)),
    NAMES_SHOWN,
  );
  workspace.options.warn(`Left out of the work of ${agent}, since the check builds them: ${names}.`);
  return true;
}

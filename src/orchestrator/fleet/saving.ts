import type { FolderOffer, RunApi } from "../../worker/queue/messages.js";
import type { Takes } from "../../worker/queue/peer.js";
import { type BytePath, toText } from "../../workspace/byte-paths.js";
import { GitFolder } from "../../workspace/git-folder.js";
import { namesOf, type Original } from "../../workspace/original.js";
import {
  branchOf,
  type Nested,
  removeNested,
  type SideCommit,
  writeNested,
  writeSideCommits,
} from "../../workspace/side-work.js";
import { packChanges } from "../../workspace/transfer.js";

type Changes = Takes<RunApi, "sync">;

/** Stores what one seat changed. A copy here comes to hold all that it would if its agent had worked in it. */
export class Saving {
  readonly #original: Original;
  readonly #isCopy: boolean;
  #nested: Nested[];
  #gitFolder: string | undefined;
  #sideCommits: SideCommit[] = [];

  constructor(original: Original, { kind, nested = [], gitFolder }: FolderOffer) {
    this.#original = original;
    this.#isCopy = kind === "copy";
    this.#nested = nested;
    this.#gitFolder = gitFolder;
  }

  /** Gives what the worker's folder should then hold. */
  async save(changes: Changes, warn: (message: string) => void): Promise<string> {
    if (changes.leftBehind)
      warn(
        `Its new repositories, stashes and side branches stay on the worker, and end with it: ${changes.leftBehind}`,
      );
    await this.#saveSideWork(changes);
    const { tree, skipped } = await this.#original.save(changes.base, changes.tree, changes.pull);
    if (skipped.length > 0) warn(await this.#keepSkipped(changes, skipped));
    return tree;
  }

  async #saveSideWork({ nested, side, gitFolder }: Changes): Promise<void> {
    const { store, folder, leftOut } = this.#original;
    if (nested) {
      // A folder that holds only secrets is free on the worker, and taken here.
      const isTaken = (path: string): boolean =>
        leftOut.secrets.some((secret) => `${toText(secret)}/`.startsWith(`${path}/`));
      const placed = nested.map((each) => (isTaken(each.path) ? { ...each, path: `${each.path}.new` } : each));
      const gone = this.#nested.filter(({ path }) => !placed.some((each) => each.path === path));
      await removeNested(folder.root, gone);
      await writeNested(store, folder.root, placed);
      this.#nested = placed;
    }
    if (gitFolder && !this.#isCopy) {
      await new GitFolder(store, folder.root).update(this.#gitFolder, gitFolder);
      this.#gitFolder = gitFolder;
    }
    if (!side || !this.#isCopy) return;
    await writeSideCommits(store, folder.root, { ...side, pack: Buffer.from(side.pack, "base64") }, this.#sideCommits);
    this.#sideCommits = side.commits;
  }

  /** Says what was not saved, why, and where it is. */
  async #keepSkipped({ base, tree }: Changes, skipped: BytePath[]): Promise<string> {
    const { store, folder } = this.#original;
    const why = skipped.every(this.#original.withholds)
      ? "yours may hold secrets, so the worker never had it"
      : "something else is in its place";
    const problem = `Its version of ${namesOf(skipped)} was not saved: ${why}.`;
    if (!this.#isCopy) return problem;
    const start = store.commit(base, [], "Files as last saved");
    const kept = { name: "unsaved", id: store.commit(tree, [start.commit], "Changes that could not be saved").commit };
    await writeSideCommits(store, folder.root, { commits: [kept], pack: await packChanges(store, [base], [kept.id]) });
    return `${problem} It is kept on the branch ${branchOf(kept)} in ${folder.root}.`;
  }
}

import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "../../base/errors.js";
import { entryAt, isFolder, isInside, locate, realPath } from "../paths.js";
import { quote } from "./doubt.js";
import { type Read, type Usage } from "./usage.js";
import { MISLEADING_NAME } from "./writers.js";

/** What some piece of a line does. Paths are absolute, with links not yet followed. */
export interface Footprint {
  reads: Read[];
  writes: string[];
  /** Why it may do more than is listed here, a clause each. Empty if it is fully understood. */
  doubts: string[];
}

/** These lead to one place for us and to another for the command, and bash opens sockets for some. */
const PER_PROCESS_PATH = /^\/(proc|dev(?!\/shm\/))(\/|$)/;

/** Records what the pieces of a line do, in order, and doubts paths whose meaning an earlier piece may have changed. */
export class Ledger {
  readonly written: string[] = [];
  /** Links have been moved or copied. */
  reshaped = false;
  #ranUnknown = false;

  record(into: Footprint, usage: Usage, folder: string): void {
    const { writes = [], reshapes = false } = usage;
    const reads = (usage.reads ?? []).filter(({ path }) => path !== "/dev/null");
    for (const path of [...reads.map((read) => read.path), ...writes]) {
      if (PER_PROCESS_PATH.test(resolve(folder, path))) into.doubts.push(`${quote(path)} is not an ordinary file`);
      const wayUp = /^(.*\/)?\.\.(?=\/|$)/s.exec(path)?.[0];
      if (this.reshaped || (wayUp && this.written.length > 0 && !isFolder(locate(folder, wayUp)))) {
        into.doubts.push(`an earlier part of it may change where ${quote(path)} leads (run the parts one at a time)`);
      }
    }
    for (const path of writes) {
      if (MISLEADING_NAME.test(path)) into.doubts.push(`other commands could misread a file named ${quote(path)}`);
      // Some programs change the link and others its target, and only the target is judged.
      if (entryAt(locate(folder, path))?.isSymbolicLink()) into.doubts.push(`${quote(path)} is a link`);
      into.writes.push(locate(folder, path));
      this.written.push(resolve(folder, path));
    }
    for (const read of reads) into.reads.push({ ...read, path: locate(folder, read.path) });
    this.reshaped ||= reshapes;
  }

  /** Whatever stops the work is a doubt about `into`. */
  attempt<Result>(into: Footprint, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      into.doubts.push(messageOf(error));
      this.#ranUnknown = true;
      return undefined;
    }
  }

  /** Whether `cd` is sure to get there. */
  canEnter(folder: string): boolean {
    try {
      accessSync(`${folder}/.`, constants.X_OK);
      const real = realPath(folder);
      return (
        !this.#ranUnknown && !this.written.some((path) => isInside(path, folder) || isInside(realPath(path), real))
      );
    } catch {
      return false;
    }
  }
}

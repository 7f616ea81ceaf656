import type { Stats } from "node:fs";
import { realpath, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { messageOf } from "../base/errors.js";
import { ownTurn } from "../base/own-turn.js";
import type { Watched, WatchRequest } from "../tools/tool.js";
import { runPaths } from "../transcript/run-paths.js";
import { type Change, type Entry, isMerged, type WorkspaceStep } from "../transcript/workspace-records.js";
import { absolute, type BytePath, foldersAbove, toBytePath, toText } from "./byte-paths.js";
import { idsOf, isFolderPath, isSaved, sameEntry, statter, TICK_MS } from "./entries.js";
import { keepAlive, lastAlive } from "./last-alive.js";
import { Lock } from "../base/lock.js";
import type { HistoryOptions } from "./options.js";
import { Programs } from "./programs.js";
import { Repository, readIfThere } from "./repository.js";
import { type Baseline, FILES_AT_A_STRETCH, RepositoryScan } from "./repository-scan.js";
import { SavedFiles } from "./saved-files.js";
import { readStaged, type Staged, stagedBetween } from "./staging.js";
import { Store } from "./store.js";
import { pathsAround, reaches } from "./targets.js";

/** A call that is changing files. */
interface Call {
  agent: string;
  targets: BytePath[];
  /** What has been seen around its targets, and what else was saved for it. */
  paths: Set<BytePath>;
  /** It may change any file of the repository. */
  anywhere: boolean;
  stages: boolean;
  words: BytePath[];
  inBackground: boolean;
  changed: Set<BytePath>;
  complete: boolean;
}

interface Known {
  entry: Entry | undefined;
  /** Absent if the file has to be read to tell whether it has changed. */
  version?: string | undefined;
}

function versionOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "absent";
}

/**
 * Records, as landings, what agents change directly. It looks at files before and after each call, so what changes at any
 * other time is the user's. Files that a call names are read here, wherever they lie; git finds the others in a repository.
 */
export class Recorder {
  readonly #options: HistoryOptions;
  readonly #programs: Programs;
  readonly #lock = new Lock();
  readonly #calls = new Map<number, Call>();
  /** Files that calls have named. For these, what git finds is not used. */
  readonly #known = new Map<BytePath, Known>();
  #opened: Promise<{ repository: Repository | undefined; files: SavedFiles }> | undefined;
  #scanner: Promise<RepositoryScan | undefined> | undefined;
  #staged: Staged | undefined;
  #stopKeepingAlive: (() => void) | undefined;
  /** Numbers requests and scans in the order of their beginning. */
  #clock = 0;
  #lastScan = 0;
  /** After a kill: when the calls were cut off. */
  #until = Number.POSITIVE_INFINITY;

  constructor(options: HistoryOptions) {
    this.#options = options;
    this.#programs = new Programs(options.env);
  }

  /** Saves what the call may change. It may go ahead once this resolves. */
  watch(agent: string, request: WatchRequest): Promise<number> {
    const id = ++this.#clock;
    return this.#lock.run(async () => {
      this.#stopKeepingAlive ??= keepAlive(this.#path("alive"));
      const named = request.targets.map(toBytePath);
      const around = pathsAround(named);
      const [targets, paths] = around ? [named, around] : [[], []];
      const isWide = request.anywhere || !around;
      // What another call has done to a file so far must be on record before this one changes it.
      const isShared = this.#isAnyWide() && paths.some((path) => !this.#known.has(path) && !isFolderPath(path));
      const scanner = isWide || isShared ? await this.#scan(id) : undefined;
      const saved = (request.saved ?? []).map(toBytePath);
      await this.#look([...paths, ...saved, ...this.#knownAround(targets)]);
      if (request.stages) await this.#lookAtIndex();

      const scan = isWide ? scanner?.baseline : undefined;
      this.#record({ kind: "watching", id, agent, targets, found: this.#entriesOf(paths), scan });
      // Thousands of them with each command would swell the journal, and they matter only after a kill.
      if (saved.length > 0) await writeFile(this.#path(`saved-${id}`), JSON.stringify(this.#entriesOf(saved)));
      this.#calls.set(id, {
        ...newCall(agent, targets, scan !== undefined),
        paths: new Set([...paths, ...saved]),
        stages: request.stages === true,
        words: toBytePath(request.hint ?? "").split(/(?:[\t\n '"`=,;:()<>|&]|(?<!\.)\.\/)+/),
        complete: around !== undefined && (!isWide || scanner?.seesUntracked === true),
      });
      return id;
    });
  }

  /** Records what the call has changed. If it `goesOn` in the background, it is watched until this is called again. */
  unwatch(id: number, goesOn = false): Promise<Watched> {
    const asked = ++this.#clock;
    return this.#lock.run(async () => {
      const call = this.#calls.get(id);
      if (!call) return { changed: [], complete: false };
      const around = pathsAround(call.targets);
      if (call.anywhere && !(await this.#scan(asked))?.seesUntracked) call.complete = false;
      await this.#look([...call.paths, ...(around ?? [])]);
      if (call.stages) await this.#lookAtIndex();
      call.inBackground = goesOn;
      if (!goesOn) {
        this.#calls.delete(id);
        this.#record({ kind: "watched", id });
        await rm(this.#path(`saved-${id}`), { force: true });
      }
      return { changed: [...call.changed].map(toText).sort(), complete: call.complete && around !== undefined };
    });
  }

  /** For an agent whose processes have all ended. */
  async unwatchAll(agent: string): Promise<void> {
    await this.#lock.run(() => Promise.resolve());
    await Promise.all([...this.#calls].flatMap(([id, call]) => (call.agent === agent ? [this.unwatch(id)] : [])));
  }

  /** Runs a job that changes `paths`, which are absolute, as no call's doing. */
  unwatched(paths: readonly BytePath[], job: () => Promise<void>): Promise<void> {
    const asked = ++this.#clock;
    return this.#lock.run(async () => {
      if (this.#calls.size === 0) {
        await job();
        // A scan from before the job is no baseline for a call that waited behind it.
        this.#lastScan = 0;
        return;
      }
      if (this.#isAnyWide()) await this.#scan(asked);
      await this.#look(paths);
      await job();
      await this.#look(paths, false);
    });
  }

  /** Records what the calls that a kill cut off had changed by then. */
  async recover(): Promise<void> {
    const { watches, landings } = this.#options.state;
    const open = [...watches.values()];
    const { repository } = await this.#open();
    this.#until = lastAlive(this.#path("alive"));
    const baseline = open.find(({ scan }) => scan)?.scan;
    if (baseline) this.#scanner = this.#openScanner(baseline);
    for (const [count, { id, agent, targets, found, scan, position }] of open.entries()) {
      const saved = await this.#savedFor(id);
      for (const [path, entry] of [...saved, ...found]) this.#known.set(path, { entry });
      for (const landing of landings.slice(position, open[count + 1]?.position)) {
        if (!isMerged(landing)) for (const { path, after } of landing.changes) this.#known.set(path, { entry: after });
        else if (repository)
          await this.#look(
            landing.files.map((file) => absolute(repository.root, toBytePath(file))),
            false,
          );
      }
      const paths = new Set(saved.map(([path]) => path));
      this.#calls.set(id, { ...newCall(agent, targets, scan !== undefined), paths });
    }
    for (const call of this.#calls.values()) for (const path of this.#knownAround(call.targets)) call.paths.add(path);
    await Promise.all(open.map(({ id }) => this.unwatch(id)));
  }

  async close(): Promise<void> {
    await this.#lock.run(() => this.#programs.close());
    this.#stopKeepingAlive?.();
    // It holds every file that git does not, and is of use only to a call that is still open.
    if (this.#scanner && this.#options.state.watches.size === 0)
      await rm(this.#path("scan"), { recursive: true, force: true });
  }

  #entriesOf(paths: readonly BytePath[]): [BytePath, Entry][] {
    return paths.flatMap((path): [BytePath, Entry][] => {
      const entry = this.#known.get(path)?.entry;
      return entry ? [[path, entry]] : [];
    });
  }

  /** A list that a kill cut off is of a call that never started. */
  async #savedFor(id: number): Promise<[BytePath, Entry][]> {
    const text = (await readIfThere(this.#path(`saved-${id}`))).toString();
    return text.endsWith("}]]") ? (JSON.parse(text) as [BytePath, Entry][]) : [];
  }

  #path(name: "alive" | "scan" | `saved-${number}`): string {
    return join(runPaths.history(this.#options.runDir), name);
  }

  #record(step: WorkspaceStep): void {
    if (!this.#options.record(step)) throw new Error("The run's journal could not be written.");
  }

  #isAnyWide(): boolean {
    return [...this.#calls.values()].some(({ anywhere }) => anywhere);
  }

  #knownAround(targets: readonly BytePath[]): BytePath[] {
    const own = targets.flatMap((target) => [target, ...foldersAbove(`${target}/`).map((folder) => `${folder}/`)]);
    // Most targets are files, and a run may know of thousands.
    const folders = targets.filter((target) => this.#known.has(`${target}/`));
    const inside = folders.length === 0 ? [] : [...this.#known.keys()].filter((path) => reaches(folders, path));
    return [...own.filter((path) => this.#known.has(path)), ...inside];
  }

  #open(): Promise<{ repository: Repository | undefined; files: SavedFiles }> {
    const { cwd, runDir } = this.#options;
    this.#opened ??= Repository.findIfAny(this.#programs, cwd).then((repository) => ({
      repository,
      files: new SavedFiles(runDir, repository?.objectFormat),
    }));
    return this.#opened;
  }

  async #openScanner(baseline?: Baseline): Promise<RepositoryScan | undefined> {
    const { repository } = await this.#open();
    if (!repository || (await repository.ignoresRunFolder())) return undefined;
    const { env, runDir } = this.#options;
    const store = await Store.beside(repository, this.#path("scan"), env);
    const own = relative(repository.root, dirname(await realpath(runDir)));
    if (!`${own}/`.startsWith("../")) await store.ignore([toBytePath(own)]);
    return new RepositoryScan(repository, store, baseline);
  }

  /** Looks at the whole repository, unless a scan has begun since the request `asked`. Undefined if that cannot be done. */
  async #scan(asked: number): Promise<RepositoryScan | undefined> {
    try {
      this.#scanner ??= this.#openScanner();
      if (this.#lastScan > asked) return await this.#scanner;
      const begun = ++this.#clock;
      const scanner = await this.#scanner;
      if (!scanner) return undefined;
      const { files } = await this.#open();
      const { changes, leftOut } = await scanner.scan();
      const unnamed = this.#isAnyWide() ? changes.filter(({ path }) => !this.#known.has(path)) : [];
      await files.fetch(idsOf(unnamed), () => Promise.resolve(scanner.store));
      this.#attribute(unnamed);
      await this.#look([...this.#known.keys(), ...leftOut]);
      this.#lastScan = begun;
      return scanner;
    } catch (error) {
      this.#scanner = Promise.resolve(undefined);
      this.#options.warn(`From here on, \`undo\` knows only the files that a call names. ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Brings what is known of `paths` up to date. A difference is the work of the calls that could have made it. */
  async #look(paths: readonly BytePath[], isWork = true): Promise<void> {
    const { files } = await this.#open();
    const statOf = statter();
    const changes: Change[] = [];
    for (const [count, path] of [...new Set(paths)].entries()) {
      if ((count + 1) % FILES_AT_A_STRETCH === 0) await ownTurn();
      const stats = statOf(path);
      const known = this.#known.get(path);
      const version = versionOf(stats);
      if (known?.version === version) continue;
      const entry = files.save(path, stats);
      const isUnsaved = entry?.id === "" && !isFolderPath(path);
      const isSettled = !stats || isUnsaved || Date.now() - stats.ctimeMs > TICK_MS;
      this.#known.set(path, { entry, version: isSettled ? version : undefined });
      // A call's targets were listed when it began, so what is not known there is new.
      const before = known ? known.entry : this.#naming(path).length > 0 ? undefined : entry;
      if (!sameEntry(before, entry) || (isUnsaved && known?.version)) changes.push({ path, before, after: entry });
    }
    if (isWork) this.#attribute(changes);
  }

  /** What has been staged since the last look is the work of the git commands that are running, if any are. */
  async #lookAtIndex(): Promise<void> {
    const { repository } = await this.#open();
    if (!repository) return;
    const earlier = this.#staged;
    // An index that git cannot read is for the command itself to report.
    this.#staged = await readStaged(repository).catch(() => undefined);
    const calls = [...this.#calls.values()].filter(({ stages }) => stages);
    const byAgent = new Map<string, Change[]>();
    for (const change of earlier && this.#staged ? stagedBetween(earlier, this.#staged) : []) {
      const author = this.#authorsOf(absolute(repository.root, change.path)).find(({ stages }) => stages) ?? calls[0];
      if (author && !byAgent.get(author.agent)?.push(change)) byAgent.set(author.agent, [change]);
    }
    for (const [agent, staged] of byAgent) this.#record({ kind: "edited", agent, changes: [], staged });
  }

  #naming(path: BytePath): Call[] {
    return [...this.#calls.values()].filter(({ targets }) => reaches(targets, path));
  }

  /** The calls that may have changed `path`, narrowed to those that most plainly did. */
  #authorsOf(path: BytePath): Call[] {
    const wide = [...this.#calls.values()].filter(({ anywhere, paths }) => anywhere || paths.has(path));
    const mentions = ({ words }: Call): boolean =>
      words.some((word) => word !== "" && `${path}/`.includes(`/${word.replace(/^\/|\/$/g, "")}/`));
    const groups = [this.#naming(path), wide.filter(mentions), wide.filter(({ inBackground }) => !inBackground), wide];
    return groups.find((group) => group.length > 0) ?? [];
  }

  #attribute(changes: readonly Change[]): void {
    const statOf = statter();
    const byAuthors = new Map<string, Change[]>();
    for (const change of changes) {
      const { path, after } = change;
      const isFolder = isFolderPath(path);
      if (this.#until < Number.POSITIVE_INFINITY && after && !isFolder && (statOf(path)?.ctimeMs ?? 0) > this.#until)
        continue;
      for (const call of this.#naming(path)) {
        call.paths.add(path);
        if (!this.#known.has(path)) this.#known.set(path, { entry: after });
      }
      const calls = this.#authorsOf(path).slice(0, isFolder ? 1 : undefined);
      for (const call of isFolder ? [] : calls) {
        call.changed.add(path);
        if (!isSaved(change))
          this.#options.warn(`${toText(path)} was changed and could not be saved, so \`undo\` will leave it as it is.`);
      }
      const key = [...new Set(calls.map(({ agent }) => agent))].join(" ");
      if (key !== "" && !byAuthors.get(key)?.push(change)) byAuthors.set(key, [change]);
    }
    for (const [key, theirs] of byAuthors) {
      const [agent = "", ...others] = key.split(" ");
      this.#record({ kind: "edited", agent, ...(others.length > 0 && { orAgents: others }), changes: theirs });
    }
  }
}

function newCall(agent: string, targets: BytePath[], anywhere: boolean): Call {
  return {
    agent,
    targets,
    anywhere,
    paths: new Set(),
    stages: false,
    words: [],
    inBackground: false,
    changed: new Set(),
    complete: true,
  };
}

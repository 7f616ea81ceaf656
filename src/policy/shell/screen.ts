import { dirname, join, relative } from "node:path";
import { firstNames } from "../../base/text.js";
import type { Policy, Refusal, Rule } from "../access.js";
import { hiddenValuesOf, isBarredSecret, mayReadWhole } from "../files.js";
import { knownSecrets, maskedValuesOf, valuesOfFile } from "../known-secrets.js";
import { Mask } from "../mask.js";
import { matchesPath } from "../path-rules.js";
import { isInside, locate, realPath, topOf } from "../paths.js";
import { isGranted, rulesFor } from "../rules.js";
import { isSandboxed } from "../sandbox.js";
import type { Precautions } from "../sandbox-layout.js";
import { includedBy } from "../sandbox-secrets.js";
import { secretsIn } from "../secret-values.js";
import { isConfigPath, isSecretPath, textAt } from "../secrets.js";
import { ask, refuse, shellWord } from "../verdict.js";
import { allowsLine, allowsPart } from "./command-rules.js";
import { Doubt } from "./doubt.js";
import type { ShellEffects } from "./effects.js";
import { namesKnown, namesShown, namesStored, pathspecWithout, requireCommits, versionsOf } from "./history.js";
import { canLeaveOut, type Part, type Run } from "./part.js";
import { findInTree } from "./tree.js";
import { type GitView, type Read } from "./usage.js";

const MAX_LEFT_OUT = 500;
const NAMES_SHOWN = 5;
/** Commands of git that may print what files hold or held. */
const PRINTS_FILES =
  /^git (archive|blame|bundle|cat-file|diff\S*|fast-export|format-patch|grep|range-diff|show|stash show|whatchanged|(log|reflog|status) (.* )?(-\w*[pucvLSG]|--(patch|cc|verbose|word-diff|unified)))/;

/** A line as it is run, so that its output holds no secret and no denied file. */
export interface Screened {
  line: string;
  mask: Mask;
  /** Tells the model what was left out, if anything was. */
  note: string;
  precautions?: Precautions | undefined;
}

/** Keeps secrets and denied files out of what a line prints, where its words do not name them. */
export class Screen {
  readonly #effects: ShellEffects;
  readonly #policy: Policy;
  readonly #rules: Rule[];

  constructor(effects: ShellEffects, policy: Policy) {
    this.#effects = effects;
    this.#policy = policy;
    effects.probe.admit(isGranted("Bash", policy) || isSandboxed(policy) ? ["/"] : policy.addedDirs);
    this.#rules = rulesFor([...policy.deny, ...policy.ask], "Read").filter(({ scope }) => scope.kind === "path");
  }

  /** Stops a line that would print, by way of git, what can be neither left out nor masked. */
  async refusal(): Promise<Refusal | undefined> {
    const policy = this.#policy;
    const heedsSecrets = !isGranted("Read", policy) && !isGranted("Bash", policy);
    if (!heedsSecrets && this.#rules.length === 0) return undefined;
    try {
      const paths = [
        ...(await this.#exposed(heedsSecrets)),
        ...(await this.#exposedByOthers(heedsSecrets && isSandboxed(policy))),
      ];
      const rule = paths.map((path) => this.#ruleFor(path)).find((each) => each && policy.deny.includes(each));
      const advice = "Plain git diff, git log -p and git show leave such files out.";
      if (rule)
        return refuse(`This command could show a file that is denied by the rule ${rule.text}. ${advice}`, null);
      const path = paths.find((each) => heedsSecrets || this.#ruleFor(each));
      return path ? ask(`This command could show ${path}, which needs approval. ${advice}`, null, []) : undefined;
    } catch (error) {
      if (!(error instanceof Doubt)) throw error;
      return ask(`This command needs approval, because ${error.message}.`, null, []);
    }
  }

  /** For a line that has been allowed. `keys` are masked whatever it is. */
  async apply(env: Readonly<Record<string, string>>, keys: readonly string[] = []): Promise<Screened> {
    const { parts, doubts, probe } = this.#effects;
    probe.admit(["/"]);
    const leftOut = new Set<string>();
    let { line } = this.#effects;
    for (const part of parts.filter(canLeaveOut).sort((a, b) => (b.end ?? 0) - (a.end ?? 0))) {
      const words = new Set<string>();
      for (const run of part.runs) {
        const paths = await this.#toLeaveOut(part, run);
        for (const path of paths) leftOut.add(relative(this.#policy.cwd, path));
        if (paths.length > 0) for (const word of run.usage?.leaveOut?.(paths) ?? []) words.add(` ${shellWord(word)}`);
      }
      if (words.size > MAX_LEFT_OUT)
        throw new Error(
          "The command was not run, as it reaches too many files of secrets to leave out. Name a folder.",
        );
      line = line.slice(0, part.end) + [...words].join("") + line.slice(part.end);
    }
    const mask = new Mask([
      ...keys,
      ...(doubts.length > 0 ? knownSecrets(this.#policy, env) : []),
      ...(await this.#valuesReached(env)),
    ]);
    const note =
      leftOut.size > 0 ? `[Left out, as denied or possibly secret: ${firstNames([...leftOut], NAMES_SHOWN)}]` : "";
    return { line, mask, note };
  }

  /** Whether git's objects hold a file that the sandbox hides. */
  async barsHistory(root: string): Promise<boolean> {
    const isIncluded = includedBy(this.#policy);
    const paths = (await namesStored(root, this.#effects.probe)).filter((path) => !isIncluded(path));
    const view = { folder: root, root, words: [], objects: [], named: [], showsChanges: false };
    return (await this.#barred(paths, view)).length > 0;
  }

  async #exposed(heedsSecrets: boolean): Promise<string[]> {
    const { parts, probe } = this.#effects;
    const paths: string[] = [];
    for (const part of parts) {
      for (const run of part.runs) {
        if (heedsSecrets && run.usage?.showsSettings && !run.isShown && (await this.#settingsValues(run)).length > 0) {
          throw new Doubt(
            "git's settings hold secrets, which are masked only if its output is neither piped nor saved",
          );
        }
        for (const view of run.usage?.views ?? []) {
          await requireCommits(view, probe);
          // A file that is a secret by its name has been judged as one that the command reads.
          const named = view.named.filter(
            (path) => isConfigPath(path) || (isSecretPath(path) && !isBarredSecret(path, this.#policy)),
          );
          paths.push(...(await this.#barred(named, view)));
          if (view.showsChanges && !canLeaveOut(part)) paths.push(...(await this.#barredChanges(view, [])));
        }
      }
    }
    return paths;
  }

  /** A git command that is not understood may print any file of the repository. */
  async #exposedByOthers(heedsSecrets: boolean): Promise<string[]> {
    const { scan, parts, frame, probe } = this.#effects;
    const root = topOf(this.#policy.cwd);
    const mayApply = this.#rules.some(
      ({ scope }) =>
        scope.kind === "path" &&
        !scope.except &&
        !this.#policy.hiddenPaths?.some((path) => dirname(path) === scope.base),
    );
    if (!root || !(heedsSecrets || mayApply)) return [];
    const isUnderstood = (node: unknown): boolean =>
      frame.doubts.length === 0 && parts.some((part) => part.node === node && part.doubts.length === 0);
    const commands = [...scan.sightings].flatMap(([node, sighting]) => (isUnderstood(node) ? [] : sighting.commands));
    if (!commands.some((words) => PRINTS_FILES.test(words.join(" ").replace(/^\S*\//, "")))) return [];
    const names = await namesKnown(root, probe, true);
    return names.filter(
      (path) =>
        this.#ruleFor(path) ||
        (heedsSecrets && (this.#isSecret(path) || hiddenValuesOf(path, this.#policy).length > 0)),
    );
  }

  async #toLeaveOut(part: Part, run: Run): Promise<string[]> {
    const paths: string[] = [];
    for (const read of this.#readsOf(run)) {
      findInTree(read, (path, isLink, isFolder) => {
        if (
          !isLink &&
          !isFolder &&
          (isBarredSecret(path, this.#policy) || hiddenValuesOf(path, this.#policy).length > 0)
        )
          paths.push(path);
      });
    }
    for (const view of run.usage?.views?.filter(({ showsChanges }) => showsChanges) ?? []) {
      // What the command names, a person has allowed.
      const isOpen = (path: string): boolean =>
        paths.includes(path) || (view.named.includes(path) && !this.#isByRule(part) && !this.#ruleFor(path));
      // With some files left out, a log of so many commits reaches further back.
      for (let count = -1; count < paths.length && paths.length <= MAX_LEFT_OUT; ) {
        count = paths.length;
        const found = await this.#barredChanges(view, paths).catch((error: unknown) => {
          throw error instanceof Doubt ? new Error(`The command was not run, because ${error.message}.`) : error;
        });
        paths.push(...new Set(found.map((path) => this.#widest(path, view.root)).filter((path) => !isOpen(path))));
      }
    }
    return paths;
  }

  async #barredChanges(view: GitView, without: readonly string[]): Promise<string[]> {
    const { probe, readOnly } = this.#effects;
    const shown = await namesShown(
      view,
      without.map((path) => pathspecWithout(relative(view.root, path))),
      probe,
    );
    // An earlier part may change what it shows, and a sandbox makes hidden files look changed.
    const mayDiffer = !readOnly || (isSandboxed(this.#policy) && view.words[0] === "diff");
    const others = mayDiffer ? await namesKnown(view.root, probe) : [];
    return this.#barred([...new Set([...shown.map((name) => join(view.root, name)), ...others])], view);
  }

  async #barred(paths: readonly string[], view: GitView): Promise<string[]> {
    const barred: string[] = [];
    for (const path of paths) {
      const heldSecrets = async (): Promise<boolean> =>
        secretsIn(`${textAt(path)}\n${await versionsOf(relative(view.root, path), view, this.#effects.probe)}`).length >
        0;
      const mayBeHarmless = isConfigPath(path) || path.endsWith("/.npmrc");
      const isSecret = mayBeHarmless
        ? !mayReadWhole(path, this.#policy) && (await heldSecrets())
        : this.#isSecret(path);
      if (isSecret || this.#ruleFor(path) || this.#isOutside(path)) barred.push(path);
    }
    return barred;
  }

  /** By its name, since an earlier version may have held what this one does not. */
  #isSecret(path: string): boolean {
    return isSecretPath(path) && !mayReadWhole(path, this.#policy);
  }

  /** A repository may hold more than the working folder. */
  #isOutside(path: string): boolean {
    const policy = this.#policy;
    if (isInside(policy.cwd, path) || isGranted("Bash", policy) || isSandboxed(policy)) return false;
    return (
      !isGranted("Read", policy) &&
      !policy.addedDirs.some((folder) => isInside(folder, path)) &&
      !rulesFor(policy.allow, "Read").some((rule) => matchesPath(rule, path, policy))
    );
  }

  #ruleFor(path: string): Rule | undefined {
    return this.#rules.find((rule) => matchesPath(rule, path, this.#policy));
  }

  /** The highest folder above the path of which all is barred, or else the path. */
  #widest(path: string, root: string): string {
    const above = dirname(path);
    const { cwd, addedDirs } = this.#policy;
    const isAllOutside = (): boolean =>
      this.#isOutside(above) && ![cwd, ...addedDirs].some((folder) => isInside(above, folder));
    return above !== root && isInside(root, above) && (this.#ruleFor(`${above}/`) || isAllOutside())
      ? this.#widest(above, root)
      : path;
  }

  /** The secrets in the files that the line is known to read. */
  async #valuesReached(env: Readonly<Record<string, string>>): Promise<string[]> {
    const { frame, parts } = this.#effects;
    const policy = this.#policy;
    // Unless a rule let the command run, a person has allowed it to read a file of secrets.
    const valuesIn = (path: string, isByRule: boolean): string[] =>
      isByRule && isBarredSecret(path, policy) ? valuesOfFile(path) : maskedValuesOf(path, policy, env);
    const values = frame.reads.flatMap(({ path }) => valuesIn(realPath(path), this.#isByRule()));
    for (const part of parts) {
      const isByRule = this.#isByRule(part);
      for (const run of part.runs) {
        if (run.usage?.showsSettings && !isGranted("Read", policy))
          values.push(...(await this.#settingsValues(run).catch(() => [])));
        for (const read of this.#readsOf(run)) {
          values.push(...valuesIn(realPath(read.path), isByRule));
          findInTree(
            read,
            (path) =>
              void values.push(
                ...(canLeaveOut(part) && (isSecretPath(path) || isConfigPath(path)) ? [] : valuesIn(path, isByRule)),
              ),
          );
        }
      }
    }
    return values;
  }

  async #settingsValues({ folder, usage }: Run): Promise<string[]> {
    const { probe } = this.#effects;
    const place = usage?.showsSettings ?? folder;
    const reflog = await probe.gitLater(place, ["reflog", "--format=%gs", "--grep-reflog=://"]);
    return secretsIn(`${await probe.gitLater(place, ["config", "--list"])}\n${reflog}`);
  }

  #isByRule(part?: Part): boolean {
    const rules = rulesFor(this.#policy.allow, "Bash");
    const isAll = isGranted("Bash", this.#policy) || isSandboxed(this.#policy) || allowsLine(rules, this.#effects.line);
    return isAll || (part !== undefined && allowsPart(rules, part));
  }

  #readsOf({ folder, usage }: Run): Read[] {
    return (usage?.reads ?? []).map((read) => ({ ...read, path: locate(folder, read.path) }));
  }
}

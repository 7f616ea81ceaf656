import { dirname, join, relative, resolve } from "node:path";
import { getOrAdd } from "../../base/lists.js";
import { isInside, realPath } from "../../policy/paths.js";
import { type Project, projectAt, projectDirs } from "../places.js";
import { Review } from "../trust/review.js";
import { defaultChoices, type InstructionChoices, instructionFilesIn, matcherOf } from "./choices.js";
import { Collector, type Gate, type InstructionFile, rulesIn } from "./collector.js";

/** Instructions that apply to the paths, from `folder`, that pass the test. */
interface Scoped {
  folder: string;
  appliesTo: (path: string) => boolean;
  files: InstructionFile[];
}

interface Known {
  project: Project;
  /** What each folder and those above it hold. */
  byFolder: Map<string, Promise<Scoped[]>>;
}

/** Long enough for many agents' reads to share one look, short enough that a long run sees edits. */
const CACHE_MS = 10_000;
/** Each run has choices of its own, and so never gets what an earlier one in the process found. */
const caches = new WeakMap<InstructionChoices, { expiry: number; byFolder: Map<string, Known> }>();

/** The instructions that reading a file brings in: those in subfolders on the way to it, and rules that match it. */
export async function nestedInstructions(
  cwd: string,
  readPath: string,
  choices: InstructionChoices = defaultChoices(),
): Promise<InstructionFile[]> {
  if (choices.files === "managed-only") return [];
  const known = knownOf(cwd, choices);
  const { project } = known;
  const given = resolve(cwd, readPath);
  const path = isInside(project.root, given) ? given : realPath(given);
  if (!isInside(project.root, dirname(path))) return [];

  const found = new Map<string, InstructionFile>();
  for (const { folder, appliesTo, files } of await scopedDownTo(dirname(path), known, choices)) {
    if (appliesTo(relative(folder, path))) for (const file of files) found.set(file.path, file);
  }
  return [...found.values()].filter((file) => file.path !== path);
}

function scopedDownTo(folder: string, known: Known, choices: InstructionChoices): Promise<Scoped[]> {
  const { project, byFolder } = known;
  const gather = async (): Promise<Scoped[]> => {
    const above = folder === project.root ? [] : await scopedDownTo(dirname(folder), known, choices);
    const counts = project.folders.includes(folder) || isInside(project.cwd, folder);
    return counts ? [...above, ...(await scopedIn(folder, project, choices))] : above;
  };
  return getOrAdd(byFolder, folder, () => gather());
}

function knownOf(cwd: string, choices: InstructionChoices): Known {
  let cache = caches.get(choices);
  if (!cache || Date.now() > cache.expiry) cache = { expiry: Date.now() + CACHE_MS, byFolder: new Map() };
  caches.set(choices, cache);
  return getOrAdd(cache.byFolder, cwd, () => ({ project: projectAt(cwd), byFolder: new Map() }));
}

async function scopedIn(folder: string, project: Project, choices: InstructionChoices): Promise<Scoped[]> {
  const isOwnExcluded = await matcherOf(choices.excludes);
  const isExcluded = await matcherOf([...choices.excludes, ...choices.projectExcludes]);
  // Nobody can be asked in mid-run, so whatever would need trust is left out.
  const projectGate: Gate = (path) => !isExcluded(path) && new Review(project, true).admitsPath(path);
  const wasReadAtStart = project.folders.includes(folder);
  const scoped: Scoped[] = [];
  const add = async (appliesTo: Scoped["appliesTo"], path: string, gate: Gate, known?: string): Promise<void> => {
    const collector = new Collector([]);
    await collector.add(path, gate, known);
    scoped.push({ folder, appliesTo, files: collector.files });
  };
  const addRules = async (dir: string, gate: Gate): Promise<void> => {
    for (const { path, body, globs } of await rulesIn(dir, gate, [])) {
      if (globs.length > 0) await add(await matcherOf(globs.flatMap(asInGitignore)), path, gate, body);
      else if (!wasReadAtStart) await add(() => true, path, gate, body);
    }
  };

  for (const dir of folder === project.root ? choices.ownRuleDirs : []) {
    await addRules(dir, (path) => !isOwnExcluded(path));
  }
  if (!choices.readsProject) return scoped;
  for (const { path } of wasReadAtStart ? [] : instructionFilesIn([folder], choices)) {
    await add(() => true, path, projectGate);
  }
  for (const dir of projectDirs([folder])) await addRules(join(dir.path, "rules"), projectGate);
  return scoped;
}

/** A glob with no slash matches at any depth, and one that matches a folder covers what is in it. */
function asInGitignore(glob: string): string[] {
  const trimmed = glob.replace(/\/$/, "");
  const anchored = trimmed.includes("/") ? trimmed.replace(/^\.?\//, "") : `**/${trimmed}`;
  return [anchored, `${anchored}/**`];
}

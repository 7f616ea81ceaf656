import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Policy } from "../../policy/access.js";
import { maskedValuesOf, mayBeMasked } from "../../policy/known-secrets.js";
import { hiddenUnder } from "../../policy/guards.js";
import { isInside } from "../../policy/paths.js";
import { isSecretFile, isSecretPath } from "../../policy/secrets.js";
import { atAnyDepth, loadGlobCompiler, type PathTest, splitPattern } from "./globs.js";
import { displayPath, resolvePath } from "./paths.js";
import { searchableKind } from "./ripgrep.js";

export interface ScopeInput {
  path?: string | undefined;
  glob?: string | undefined;
  type?: string | undefined;
}

/** Which files a Grep call covers. The tests take a path within `folder`. */
export interface GrepScope {
  folder: string;
  file?: string;
  flags: string[];
  isWanted: PathTest;
  /** By its path alone. For any other file, `isSecret` and `hiddenIn` find nothing. */
  mayHoldSecrets: PathTest;
  /** The same for scopes in which `folder`, `flags` and `mayHoldSecrets` are. */
  key: string;
  isSecret: PathTest;
  /** The secrets in a file of settings or a log, which is searched only with them masked. */
  hiddenIn: (path: string) => string[];
}

/** Where the search starts, which the literal start of `glob` can move, and what is left of the glob from there. */
export function grepStart({ path = "", glob }: ScopeInput, cwd: string): { start: string; glob: string | undefined } {
  const start = resolvePath(path, cwd);
  if (!glob?.includes("/") || glob.startsWith("!")) return { start, glob: glob ? anchored(glob) : undefined };
  // Models write such a glob from the working folder as often as from `path`.
  const fromCwd = splitPattern(glob, cwd);
  const repeatsPath = !isAbsolute(displayPath(fromCwd.folder, start));
  const split = repeatsPath ? fromCwd : splitPattern(glob, start);
  return { start: split.folder, glob: split.glob };
}

function anchored(glob: string): string {
  return glob.startsWith("!") ? `!${atAnyDepth(glob.slice(1).replace(/\/$/, ""))}` : atAnyDepth(glob);
}

export async function grepScope(
  input: ScopeInput,
  policy: Policy,
  env: Readonly<Record<string, string>>,
): Promise<GrepScope> {
  const { cwd } = policy;
  const { start, glob } = grepStart(input, cwd);
  const kind = searchableKind(start, cwd);
  if (kind === "missing") throw new Error(`${displayPath(start, cwd)} does not exist. Check the path.`);
  // A file that the call names has been judged by the permission rules, secret or not.
  if (kind === "file") {
    const hiddenIn = (): string[] => maskedValuesOf(realpathSync.native(start), policy, env);
    return {
      folder: dirname(start),
      file: basename(start),
      flags: [],
      isWanted: () => true,
      mayHoldSecrets: () => true,
      key: start,
      isSecret: () => false,
      hiddenIn,
    };
  }
  const realFolder = realpathSync.native(start);
  // These run for every file, and its path needs no tidying.
  const [inReal, inNamed] = [join(realFolder, "/"), join(start, "/")];
  const matchesGlob = await globTest(glob);
  const isDenied = hiddenUnder(start, policy.deny, policy);
  const needsAsking = hiddenUnder(start, policy.ask, policy);
  const flags = input.type ? [`--type=${input.type}`] : nameFilterFlags(glob);
  const { scratchDir = "" } = policy;
  const meetsScratch = scratchDir !== "" && (isInside(realFolder, scratchDir) || isInside(scratchDir, realFolder));
  return {
    folder: start,
    flags,
    mayHoldSecrets: (path) =>
      meetsScratch ||
      mayBeMasked(inReal + path) ||
      isSecretPath(inReal + path) ||
      (inNamed !== inReal && isSecretPath(inNamed + path)),
    key: JSON.stringify([start, realFolder, flags, meetsScratch]),
    isWanted: (path) => matchesGlob(path) && !isDenied(path) && !needsAsking(path),
    isSecret: (path) => isSecretFile(inReal + path) || (inNamed !== inReal && isSecretFile(inNamed + path)),
    hiddenIn: (path) => maskedValuesOf(inReal + path, policy, env),
  };
}

async function globTest(glob: string | undefined): Promise<PathTest> {
  if (glob === undefined) return () => true;
  const compile = await loadGlobCompiler();
  if (!glob.startsWith("!")) return compile(glob);
  const exclusions = [compile(glob.slice(1)), compile(`${glob.slice(1)}/**`)];
  return (path) => !exclusions.some((excludes) => excludes(path));
}

/** Spares ripgrep files that a simple glob rules out. A file type, unlike --glob, does not override .gitignore. */
function nameFilterFlags(glob: string | undefined): string[] {
  const name = glob?.match(/^[^!{(]*?(\*\.(?:\w+|\{\w+(?:,\w+)+\}))$/)?.[1];
  return name ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];
}

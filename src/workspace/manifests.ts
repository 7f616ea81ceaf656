import { join } from "node:path";
import { toText } from "./byte-paths.js";
import type { TreeFile } from "./store.js";

const named = (...patterns: string[]): RegExp => new RegExp(`(^|/)(${patterns.join("|")})$`);

/** The files that say what a project depends on. */
const MANIFEST = named(
  "package(-lock)?\\.json|npm-shrinkwrap\\.json|pnpm-(lock|workspace)\\.yaml|bun\\.lockb|deno\\.jsonc?",
  "[^/]*\\.lock|[^/]*requirements[^/]*\\.(txt|in)|pyproject\\.toml|setup\\.(py|cfg)|Pipfile|environment\\.ya?ml",
  "Cargo\\.toml|go\\.(mod|sum)|Gemfile|composer\\.json|mix\\.exs|pubspec\\.yaml|Package\\.(swift|resolved)",
  "pom\\.xml|[^/]*\\.gradle(\\.kts)?|[^/]*\\.csproj|packages\\.lock\\.json|conanfile\\.(txt|py)|vcpkg\\.json",
);
/** The files that say how, and with which tools, it is installed. */
const RECIPE = named(
  "(GNU)?[Mm]akefile|[^/]*\\.mk|\\.?[Jj]ustfile|[Tt]askfile(\\.dist)?\\.ya?ml|Rakefile|\\.?mise\\.toml|tox\\.ini|noxfile\\.py",
  "CMakeLists\\.txt|meson\\.build|\\.yarnrc(\\.yml)?|\\.(python|node|ruby)-version|\\.tool-versions|\\.nvmrc",
);

export function isManifest(path: string): boolean {
  return MANIFEST.test(path);
}

/** While these files stay the same, what `command`, run in the folder `prefix`, has installed still serves. */
export function inputsOfSetup(command: string, prefix: string, files: readonly TreeFile[]): TreeFile[] {
  // A script that the command names counts too.
  const words = new Set(command.split(/[\s;&|'"]+/).map((word) => join(prefix, word)));
  return files.filter(({ path }) => MANIFEST.test(path) || RECIPE.test(path) || words.has(toText(path)));
}

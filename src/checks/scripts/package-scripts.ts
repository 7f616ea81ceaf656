import * as z from "zod";
import { attempt } from "../../base/errors.js";
import { escapePattern } from "../../base/text.js";
import { STAR } from "../../policy/shell/glob.js";

/** Programs that run the scripts of a package.json. */
export const SCRIPT_RUNNERS = new Set(
  "npm pnpm yarn bun turbo lerna nx npm-run-all npm-run-all2 run-s run-p".split(" "),
);
const FOR_EVERY_PACKAGE = /^(turbo|lerna|nx|workspaces?|-r|-w|-ws|-F|--(recursive|workspaces?|filter)(=.*)?)$/;
const INSTALLS = /^(install|i|ci|add|rebuild|install-test|it|cit|install-ci-test)$/;
const INSTALL_SCRIPTS = ["install", "prepare", "prepublish", "dependencies"];
const MEANS_TEST = /^(t|tst|it|cit|install-test|install-ci-test)$/;

const packageSchema = z.object({ scripts: z.record(z.string(), z.unknown()).default({}) });

/** What a package manager's command line asks for. Any word may be a script's name, so that none is missed. */
export interface ScriptRequest {
  names: string[];
  installs: boolean;
  everyPackage: boolean;
}

export function scriptRequestOf([program = "", ...all]: readonly string[]): ScriptRequest {
  const args = all.includes("--") ? all.slice(0, all.indexOf("--")) : all;
  const words = args.flatMap((arg) => arg.replace(/^--targets?=/, "").split(/[,\s]+/));
  const names = words.filter((word) => !word.startsWith("-")).map((word) => (MEANS_TEST.test(word) ? "test" : word));
  const installs = words.some((word) => INSTALLS.test(word)) || (program === "yarn" && names.length === 0);
  const everyPackage = installs || [program, ...args].some((word) => FOR_EVERY_PACKAGE.test(word));
  return { names: installs ? [...names, ...INSTALL_SCRIPTS] : names, installs, everyPackage };
}

/** A file that is not valid has none. */
export function scriptsIn(packageJson = ""): Map<string, string> {
  const { scripts = {} } = attempt(() => packageSchema.parse(JSON.parse(packageJson.replace(/^\uFEFF/, "")))) ?? {};
  return new Map(Object.entries(scripts).map(([name, command]) => [name, String(command)]));
}

/** The scripts that the request runs, with their pre and post scripts. */
export function scriptsAskedFor({ names }: ScriptRequest, packageJson?: string): [name: string, command: string][] {
  const patterns = names.map((name) => escapePattern(name.replaceAll(STAR, "*")).replace(/(\\\*)+/g, ".*"));
  const asked = new RegExp(`^(pre|post)?(${patterns.join("|")})$`);
  return [...scriptsIn(packageJson)].filter(([name]) => asked.test(name));
}

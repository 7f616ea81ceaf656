import { basename, dirname, join, relative } from "node:path";
import { UsageError } from "../base/errors.js";
import { escapePattern } from "../base/text.js";
import { type HookEntry, type HookOutput, parseHooks } from "../policy/hooks/config.js";
import { realPath } from "../policy/paths.js";
import { listOf, type Markdown, proseOf, switchOf } from "./files/front-matter.js";
import { bareKey } from "./files/near-miss.js";
import { entriesOf, lineAt, markdownIn, readText, statOf } from "./files/text-file.js";
import { readHooks } from "./hooks.js";
import { type ConfigDir, placesOf } from "./places.js";
import { isPluginFolder } from "./plugins/installed.js";
import { fillCommand, fillText, type Plugin, scopedName } from "./plugins/plugin.js";
import { mayRead, orWarn, type Reading, readMarkdown } from "./reading.js";

export interface Skill {
  name: string;
  description: string;
  /** The real path of the folder with its files. */
  dir: string;
  body: string;
  /** The body, cut so that every second part is a command, as it was written. */
  parts: string[];
  /** A plugin's variables, for those commands. */
  env: Record<string, string>;
  argumentHint: string;
  /** The names that the body gives to its arguments, in order. */
  argumentNames: string[];
  /** Whether agents may load it, and whether the user may run it as `/name`. */
  modelInvocable: boolean;
  userInvocable: boolean;
  /** The rules of `allowed-tools`, which apply when the user runs it. */
  allow: string[];
  /** For a project's: what has no effect until the user runs it, and so needs trust only then. */
  needsTrust: { toRun: boolean; toAllow: boolean };
}

/** `` !`command` ``, or a fenced block that opens with `!`. Splitting at it gives each command as every second part. */
const SKILL_COMMAND = /((?<!\S)!`[^`\n]+`|^```!\n[^`]*(?:`(?!``)[^`]*)*```)/m;

const SKILL_FILE = "SKILL.md";
const MAX_SKILLS = 500;
const FIELDS = new Set([
  "description",
  "whentouse",
  "argumenthint",
  "arguments",
  "disablemodelinvocation",
  "userinvocable",
  "allowedtools",
  "disallowedtools",
  "hooks",
]);
const DESCRIPTIVE = new Set(["name", "license", "compatibility", "metadata"]);

export function commandIn(written: string): string {
  return written.startsWith("!") ? written.slice(2, -1) : written.slice(5, -3).trim();
}

/** `text`, which is or comes from the skill's body, as an agent is given it. */
export function instructionsOf(skill: Skill, text: string, projectDir: string): string {
  return `Skill ${skill.name}, whose files are in ${skill.dir}:\n\n${withFolders(text, skill.dir, projectDir)}`;
}

function withFolders(text: string, skillDir: string, projectDir: string): string {
  return text.replace(/\$\{CLAUDE_(SKILL|PROJECT)_DIR\}/g, (_, which) => (which === "SKILL" ? skillDir : projectDir));
}

/** Of two with one name, the user's wins over the project's, and a skill over a command. */
export async function readSkills(
  reading: Reading,
  runsHooks: (dir: ConfigDir) => boolean,
): Promise<{ skills: Skill[]; hooks: HookEntry[] }> {
  const { warnings } = reading;
  const highestFirst = reading.dirs.toReversed();
  const dirs = ["managed", "user", "project"].flatMap((rank) => highestFirst.filter(({ source }) => source === rank));
  const candidates = [dirs, reading.pluginDirs].flatMap((group) => [
    ...group.flatMap((dir) => skillFiles(dir, warnings)),
    ...group.flatMap((dir) => commandFiles(dir, warnings)),
  ]);

  const skills = new Map<string, Skill>();
  const hooks: HookEntry[] = [];
  for (const { dir, name, path } of candidates) {
    if (skills.has(name) || !statOf(path)) continue;
    if (skills.size === MAX_SKILLS) {
      warnings.push(`${path}:1: there are over ${MAX_SKILLS} skills. This one and the rest are not loaded.`);
      break;
    }
    const read = await orWarn(warnings, "The skill is not loaded.", () =>
      readSkill(name, path, dir, reading, runsHooks(dir)),
    );
    if (!read || skills.has(read.skill.name)) continue;
    const { skill } = read;
    skills.set(skill.name, skill);
    hooks.push(...read.hooks.map((hook) => ({ ...hook, skill: skill.name })));
    reading.origins[`skills.${skill.name}`] = `${path}:1`;
  }
  return { skills: [...skills.values()], hooks };
}

interface Candidate {
  dir: ConfigDir;
  name: string;
  path: string;
}

function skillFiles(dir: ConfigDir, warnings: string[]): Candidate[] {
  const { plugin } = dir;
  const folders = placesOf(dir, "skills").flatMap((place) => {
    if (!plugin) return entriesOf(place, warnings).filter((folder) => !isPluginFolder(folder));
    if (basename(place) === SKILL_FILE) return dirname(place);
    return place === plugin.root || statOf(join(place, SKILL_FILE)) ? place : entriesOf(place, warnings);
  });
  return [...new Set(folders)].map((folder) => ({
    dir,
    name: scopedName(plugin, folder === plugin?.root ? plugin.name : basename(folder)),
    path: join(folder, SKILL_FILE),
  }));
}

function commandFiles(dir: ConfigDir, warnings: string[]): Candidate[] {
  return [...markdownIn(placesOf(dir, "commands"), warnings)].map(([path, top]) => {
    const name = (relative(top, path) || basename(path)).slice(0, -".md".length).replaceAll("/", ":");
    return { dir, name: scopedName(dir.plugin, name), path };
  });
}

/** Plugins show sample commands in code blocks. One that means them to run asks for Bash in `allowed-tools`. */
function partsOf({ body, fields }: Markdown, plugin: Plugin | undefined): string[] {
  const written = body.split(SKILL_COMMAND);
  if (!plugin) return written;
  const runsInBlocks = /\bBash\b/.test(proseOf(fields["allowed-tools"]));
  const parts = [""];
  let fence: string | undefined;
  for (const [index, part] of written.entries()) {
    const isCommand = index % 2 === 1;
    if (isCommand && (!fence || runsInBlocks)) parts.push(fillCommand(plugin, part), "");
    else parts[parts.length - 1] += fillText(plugin, part);
    for (const [, marks = "", info = ""] of isCommand ? [] : part.matchAll(/^[ \t]*(`{3,}|~{3,})(.*)$/gm)) {
      if (!fence) fence = marks;
      else if (marks.startsWith(fence) && !info.trim()) fence = undefined;
    }
  }
  return parts;
}

async function readSkill(
  nameByPath: string,
  path: string,
  dir: ConfigDir,
  reading: Reading,
  runsHooks: boolean,
): Promise<{ skill: Skill; hooks: HookEntry[] } | undefined> {
  const isProjects = dir.source === "project";
  // Agents may read the folder, so it matters where that leads too.
  if (!mayRead(dirname(path), dir, reading)) return undefined;
  const file = await readMarkdown(path, dir, reading);
  if (!file) return undefined;
  const fields = fieldsOf(file, reading);
  const firstLine = file.body.split("\n", 1).join("").replace(/^#+ */, "");
  const { plugin } = dir;
  // The folder of an installed plugin may be named for its version, so there a skill says its own name.
  const ownName = plugin && basename(path) === SKILL_FILE && /^[\w.-]+$/.exec(proseOf(file.fields.name))?.[0];
  const name = ownName ? scopedName(plugin, ownName) : nameByPath;
  const parts = partsOf(file, plugin);
  const skillDir = realPath(dirname(path));
  const allow = (listOf(fields.allowedtools, /[\s,]/) ?? []).map((rule) =>
    withFolders(fillText(plugin, rule), skillDir, reading.project.root),
  );
  const skill: Skill = {
    name,
    description: `${proseOf(fields.description) || firstLine} ${proseOf(fields.whentouse)}`.trim(),
    dir: skillDir,
    body: parts.join(""),
    parts,
    env: plugin?.env ?? {},
    argumentHint: proseOf(fields.argumenthint),
    argumentNames: listOf(fields.arguments, /[\s,]/) ?? [],
    modelInvocable: !switchOf(fields.disablemodelinvocation),
    userInvocable: switchOf(fields.userinvocable) !== false,
    allow,
    needsTrust: { toRun: false, toAllow: isProjects && allow.length > 0 },
  };
  const { whenRun } = reading;
  const findingsBefore = whenRun.findings.length;
  const judged = skill.modelInvocable ? reading : { ...reading, review: whenRun };
  if (isProjects && !admitsCommands(skill, path, judged)) return undefined;
  const guards = guardsOf(name, fields.disallowedtools, `${path}:1`);
  const hooks = runsHooks ? readHooks(file, "hooks", isProjects, judged, { plugin }) : [];
  skill.needsTrust.toRun = whenRun.findings.length > findingsBefore;
  if (skill.needsTrust.toAllow)
    whenRun.admits({ origin: `${path}:1`, what: `allows, for /${name}: ${allow.join(", ")}` });
  return { skill, hooks: [...guards, ...hooks] };
}

/** A hook that blocks, for each tool or rule in `disallowed-tools`. */
function guardsOf(skill: string, written: unknown, origin: string): HookEntry[] {
  const rules = written === undefined ? [] : listOf(written, /[\s,]/);
  if (!rules)
    throw new UsageError(`${origin}: disallowed-tools must be names of tools, as in "Write, Bash(git push *)".`);
  const groups = rules.map((rule) => {
    const run = (): HookOutput => ({ decision: "block", reason: `The skill ${skill} does not allow ${rule}.` });
    if (rule.includes("(")) return { hooks: [{ type: "function", run, if: rule }] };
    const name = rule === "Edit" ? "(Edit|Write)" : rule.split("*").map(escapePattern).join(".*");
    return { matcher: `^${name}($|__)`, hooks: [run] };
  });
  return parseHooks({ PreToolUse: groups }, { origin: () => origin }).hooks;
}

function fieldsOf({ fields, origin }: Markdown, { unsupported }: Reading): Record<string, unknown> {
  const known: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(fields)) {
    const bare = bareKey(key);
    if (FIELDS.has(bare)) known[bare] = value;
    else if (!DESCRIPTIVE.has(bare)) unsupported.push(`${origin([key])}: ${key}`);
  }
  return known;
}

function admitsCommands(skill: Skill, path: string, { review }: Reading): boolean {
  const written = skill.parts.filter((_, index) => index % 2 === 1);
  if (written[0] === undefined) return true;
  const text = readText(path) ?? "";
  const commands = written.map(commandIn);
  return review.admits({
    origin: `${path}:${lineAt(text, text.indexOf(written[0]))}`,
    what: `runs in the skill ${skill.name}: ${commands.join("; ")}`,
    content: skill.argumentNames,
    commands,
    folder: skill.dir,
  });
}

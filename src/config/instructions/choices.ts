import { join } from "node:path";
import { statOf } from "../files/text-file.js";

export const FILE_CHOICES = ["claude-md-or-agents-md", "claude-md", "claude-md-and-agents-md", "managed-only"] as const;

/** What settings say of instruction files. Plain data, so that it crosses threads. */
export interface InstructionChoices {
  files: (typeof FILE_CHOICES)[number];
  /** Globs of absolute paths to leave out. */
  excludes: string[];
  /** The same from a project's settings, which cannot leave out the user's own files. */
  projectExcludes: string[];
  /** Folders of the user's own rules, among which may be some for particular paths. */
  ownRuleDirs: string[];
  readsProject: boolean;
}

export function defaultChoices(): InstructionChoices {
  return { files: "claude-md-or-agents-md", excludes: [], projectExcludes: [], ownRuleDirs: [], readsProject: true };
}

const CLAUDE_FILES = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const AGENTS_FILES = ["AGENTS.md", ".claude/AGENTS.md"];

/** The instruction files in each folder. `isOwn` tells those that are the user's and no project's. */
export function instructionFilesIn(
  folders: readonly string[],
  { files }: InstructionChoices,
  isOwn: (path: string) => boolean = () => false,
): { folder: string; path: string }[] {
  const named = (names: string[]): { folder: string; path: string }[] =>
    folders
      .flatMap((folder) => names.map((name) => ({ folder, path: join(folder, name) })))
      .filter(({ path }) => statOf(path) && !isOwn(path));
  if (files === "claude-md-and-agents-md") return named([...AGENTS_FILES, ...CLAUDE_FILES]);
  const claudeFiles = named(CLAUDE_FILES);
  return claudeFiles.length > 0 || files === "claude-md" ? claudeFiles : named(AGENTS_FILES);
}

/** Loads the matcher only if there is something to match. */
export async function matcherOf(globs: string[]): Promise<(path: string) => boolean> {
  if (globs.length === 0) return () => false;
  const { default: picomatch } = await import("picomatch");
  const matches = picomatch(globs, { dot: true, nonegate: true });
  return (path) => matches(path);
}

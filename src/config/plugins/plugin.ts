import type { Document } from "../files/document.js";

export type FileKind = "agents" | "commands" | "skills" | "workflows";

/** A bundle of agents, skills, commands, hooks, MCP servers and workflows, in Claude Code's layout. */
export interface Plugin {
  /** As settings name it: `name@marketplace`. */
  id: string;
  /** What the names of its parts start with. */
  name: string;
  /** A real path. */
  root: string;
  /** Where it may keep state between its versions. */
  dataDir: string;
  /** The files and folders that hold each kind. */
  places: Record<FileKind, string[]>;
  /** Each holds its part under `hooks` or `mcpServers`, or is that part. */
  hookFiles: Document[];
  serverFiles: Document[];
  /** For its subprocesses: its folders, and the user's values for its options. */
  env: Record<string, string>;
}

const PLACEHOLDER = /\$\{(CLAUDE_PLUGIN_(?:ROOT|DATA)|user_config\.\w+)\}/g;
const PLAIN_WORD = /^[\w@%+=:,./-]+$/;

export function optionVariable(key: string): string {
  return `CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`;
}

function variableOf(placeholder: string): string {
  const [name = "", key] = placeholder.split(".");
  return key ? optionVariable(key) : name;
}

/** `plugin:name`, or the name alone for what belongs to no plugin. */
export function scopedName(plugin: Plugin | undefined, name: string): string {
  return plugin ? `${plugin.name}:${name}` : name;
}

/** Fills in `${CLAUDE_PLUGIN_ROOT}`, `${CLAUDE_PLUGIN_DATA}` and `${user_config.KEY}`. */
export function fillText(plugin: Plugin | undefined, text: string): string {
  return text.replace(PLACEHOLDER, (written, name: string) => plugin?.env[variableOf(name)] ?? written);
}

/** As `fillText`, for a shell. A value that it could read as code is left for it to take from the environment. */
export function fillCommand(plugin: Plugin | undefined, command: string): string {
  return command.replace(PLACEHOLDER, (written, name: string) => {
    const value = plugin?.env[variableOf(name)];
    if (value === undefined) return written;
    return PLAIN_WORD.test(value) ? value : `\${${variableOf(name)}}`;
  });
}

import { UsageError } from "../base/errors.js";
import type { HookEntry } from "../policy/hooks/config.js";
import type { AgentDefinition } from "./agent-types.js";
import type { SettingsInput } from "./options.js";

export type SettingSource = "managed" | "user" | "project" | "local";
export interface LoadOptions {
  cwd: string;
  home: string;
  sources: readonly SettingSource[];
  trust?: boolean;
  ignoreProject?: boolean;
  trustedDigest?: string;
}
export interface RuleSource {
  text: string;
  anchor: string;
  origin: string;
}
export type McpServerConfig =
  | { type: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { type: "http" | "sse"; url: string; headers: Record<string, string> };
export interface Skill {
  name: string;
  description: string;
  dir: string;
}
export interface UserFiles {
  options: SettingsInput;
  managed: SettingsInput;
  bypassDisabled: boolean;
  rules: { allow: RuleSource[]; ask: RuleSource[]; deny: RuleSource[] };
  hooks: HookEntry[];
  env: Record<string, string>;
  agents: Record<string, AgentDefinition>;
  skills: Skill[];
  mcpServers: Record<string, McpServerConfig>;
  instructions: string;
  digest: string | undefined;
  warnings: string[];
  unsupported: string[];
  origins: Record<string, string>;
}
export class UntrustedError extends UsageError {
  constructor(
    readonly folder: string,
    readonly findings: string[],
  ) {
    super(`${folder} is not trusted.`);
  }
}
export async function loadUserFiles(_options: LoadOptions): Promise<UserFiles> {
  return {
    options: {},
    managed: {},
    bypassDisabled: false,
    rules: { allow: [], ask: [], deny: [] },
    hooks: [],
    env: {},
    agents: {},
    skills: [],
    mcpServers: {},
    instructions: "",
    digest: undefined,
    warnings: [],
    unsupported: [],
    origins: {},
  };
}
export async function trustFolder(options: {
  cwd: string;
  home: string;
}): Promise<{ folder: string; findings: string[] }> {
  return { folder: options.cwd, findings: [] };
}
export async function nestedInstructions(_cwd: string, _readPath: string): Promise<{ path: string; text: string }[]> {
  return [];
}

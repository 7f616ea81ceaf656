import type { Skill } from "../config/user-files.js";
import type { HostedTool } from "./tool.js";

export function skillTool(
  _skills: Skill[],
  _options: { cwd: string; env: Readonly<Record<string, string>> },
): HostedTool {
  throw new Error("Skills are not available yet.");
}

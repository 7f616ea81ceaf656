import type { McpServerConfig } from "../../config/user-files.js";
import type { HostedTool } from "../tool.js";

export function connectMcp(
  _servers: Record<string, McpServerConfig>,
  _options: { cwd: string; env: Record<string, string>; signal: AbortSignal; warn(message: string): void },
): Promise<{ tools: HostedTool[]; close(): Promise<void> }> {
  return Promise.resolve({ tools: [], close: () => Promise.resolve() });
}

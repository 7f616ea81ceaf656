import type { HookEvent, HookFunction } from "./protocol.js";

export type { HookEvent, HookFunction, HookInput, HookOutput } from "./protocol.js";

export interface HookEntry {
  event: HookEvent;
  matcher?: string;
  if?: string;
  handler: { type: "command"; command: string } | { type: "http"; url: string } | { type: "function"; run: HookFunction };
  timeoutMs: number;
  onFailure: "block" | "warn";
  agentType?: string;
  origin: string;
}

export type HooksOption = { [Event in HookEvent]?: readonly unknown[] };

export function parseHooks(
  _value: unknown,
  _where: { origin(path: (string | number)[]): string; agentType?: string },
): { hooks: HookEntry[]; unsupported: string[] } {
  return { hooks: [], unsupported: [] };
}

import type { HookEntry, HookInput } from "./config.js";

export interface HookOutcome {
  blocked?: string;
  decision?: "allow" | "ask";
  reason?: string;
  updatedInput?: unknown;
  updatedOutput?: string;
  context: string[];
  stop?: string;
  warnings: string[];
}

export class HookRunner {
  constructor(
    readonly entries: readonly HookEntry[],
    readonly options: {
      projectDir: string;
      env: Record<string, string>;
      matchesRule(rule: string, input: HookInput): Promise<boolean>;
    },
  ) {}

  run(_input: HookInput, _signal: AbortSignal): Promise<HookOutcome> {
    return Promise.resolve({ context: [], warnings: [] });
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}

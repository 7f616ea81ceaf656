import type { IsolationOptions } from "./options.js";

export function diffOf(_options: Pick<IsolationOptions, "cwd" | "env" | "state">, _agents?: string[]): Promise<string> {
  return Promise.resolve("");
}

export function undo(_options: IsolationOptions, _agents?: string[]): Promise<{ agents: string[]; files: string[] }> {
  return Promise.resolve({ agents: [], files: [] });
}

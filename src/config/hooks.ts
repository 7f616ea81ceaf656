import { isRecord } from "../base/records.js";
import { type HookEntry, parseHooks } from "../policy/hooks/config.js";
import { type Document } from "./files/document.js";
import type { Reading } from "./reading.js";

/** The hooks under `key` in a settings file or an agent's front matter. */
export function readHooks(
  document: Document,
  key: string,
  isProjects: boolean,
  reading: Reading,
  agentType?: string,
): HookEntry[] {
  const value = document.fields[key] ?? {};
  if (isRecord(value) && Object.values(value).flat().length === 0) return [];
  if (isProjects && !admitsAll(value, document, key, reading)) return [];
  const { hooks, unsupported, skipped } = parseHooks(value, {
    origin: (keys) => document.origin([key, ...keys]),
    agentType,
  });
  reading.unsupported.push(...unsupported);
  reading.warnings.push(...skipped.map((problem) => `${problem}. It will not run.`));
  return hooks;
}

/** Judges what is written rather than what is parsed, so that no field escapes the digest. */
function admitsAll(value: unknown, document: Document, key: string, { review }: Reading): boolean {
  const events = isRecord(value) ? Object.entries(value) : [["", value] as const];
  const verdicts = events.map(([event, content]) => {
    const commands = actionsIn(content);
    const what = `runs a ${event} hook${commands.length > 0 ? `: ${commands.join("; ")}` : ""}`;
    return review.admits({ origin: document.origin([key, event]), what, content, commands });
  });
  return verdicts.every(Boolean);
}

function actionsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(actionsIn);
  if (!isRecord(value)) return [];
  const action = value.command ?? value.url;
  const own = typeof action === "string" ? [commandLine(action, Array.isArray(value.args) ? value.args : [])] : [];
  return [...own, ...actionsIn(Object.values(value))];
}

/** For showing, and for finding the scripts in it. */
export function commandLine(command: string, args: readonly unknown[]): string {
  return [command, ...args.map((arg) => (/\s/.test(String(arg)) ? JSON.stringify(arg) : String(arg)))].join(" ");
}

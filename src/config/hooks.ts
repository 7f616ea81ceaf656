import { isRecord } from "../base/records.js";
import { type HookEntry, parseHooks } from "../policy/hooks/config.js";
import { asksModel, type HookHandler } from "../policy/hooks/handlers.js";
import { type Document } from "./files/document.js";
import { fillCommand, fillText, type Plugin } from "./plugins/plugin.js";
import type { Reading } from "./reading.js";

/** The hooks under `key` in a settings file or an agent's front matter. */
export function readHooks(
  document: Document,
  key: string,
  isProjects: boolean,
  reading: Reading,
  { agentType, plugin }: { agentType?: string; plugin?: Plugin | undefined } = {},
): HookEntry[] {
  const value = document.fields[key] ?? {};
  if (isRecord(value) && Object.values(value).flat().length === 0) return [];
  if (isProjects && !admitsAll(value, document, key, reading, plugin)) return [];
  const { hooks, unsupported, skipped } = parseHooks(value, {
    origin: (keys) => document.origin([key, ...keys]),
    agentType,
  });
  reading.unsupported.push(...unsupported);
  reading.warnings.push(...skipped.map((problem) => `${problem}. It will not run.`));
  return plugin ? hooks.map((hook) => ({ ...hook, handler: inPlugin(hook.handler, plugin) })) : hooks;
}

function inPlugin(handler: HookHandler, plugin: Plugin): HookHandler {
  if (asksModel(handler)) return { ...handler, prompt: fillText(plugin, handler.prompt) };
  if (handler.type !== "command") return handler;
  const args = handler.args?.map((arg) => fillText(plugin, arg));
  const command = (args ? fillText : fillCommand)(plugin, handler.command);
  return { ...handler, command, ...(args && { args }), env: plugin.env };
}

/** Judges what is written rather than what is parsed, so that no field escapes the digest. */
function admitsAll(value: unknown, document: Document, key: string, { review }: Reading, plugin?: Plugin): boolean {
  const events = isRecord(value) ? Object.entries(value) : [["", value] as const];
  const verdicts = events.map(([event, content]) => {
    const commands = actionsIn(content);
    const what = `runs a ${event} hook${commands.length > 0 ? `: ${commands.join("; ")}` : ""}`;
    return review.admits({ origin: document.origin([key, event]), what, content, commands, folder: plugin?.root });
  });
  return verdicts.every(Boolean);
}

function actionsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(actionsIn);
  if (!isRecord(value)) return [];
  const action = value.command ?? value.url ?? value.prompt;
  const own = typeof action === "string" ? [commandLine(action, Array.isArray(value.args) ? value.args : [])] : [];
  return [...own, ...actionsIn(Object.values(value))];
}

/** For showing, and for finding the scripts in it. */
export function commandLine(command: string, args: readonly unknown[]): string {
  return [command, ...args.map((arg) => (/\s/.test(String(arg)) ? JSON.stringify(arg) : String(arg)))].join(" ");
}

import type { Command } from "commander";
import type { CommonOptions } from "../index.js";
import { runUnder } from "../orchestrator/named-run.js";
import { settle } from "./launch.js";
import { optionsOf } from "./run-options.js";

/** Settles trust, and hands the terminal to the conversation. */
export async function talk(
  options: CommonOptions,
  start: { resume?: string; prompt?: string; name?: string },
): Promise<void> {
  const settled = await settle(options, start.resume);
  if (settled) await (await import("./conversation/converse.js")).converse(settled.options, start);
}

export async function talkAction({ name }: { name?: string }, command: Command): Promise<void> {
  const options = await optionsOf(command);
  const earlier = name === undefined ? undefined : runUnder(name, options);
  await talk(options, earlier ? { resume: earlier.header.id } : { name });
}

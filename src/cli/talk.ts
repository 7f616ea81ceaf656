import type { Command } from "commander";
import type { CommonOptions } from "../index.js";
import { settle } from "./launch.js";
import { optionsOf } from "./run-options.js";

/** Settles trust, and hands the terminal to the conversation. */
export async function talk(options: CommonOptions, start: { resume?: string; prompt?: string }): Promise<void> {
  const settled = await settle(options, start.resume);
  if (settled) await (await import("./conversation/converse.js")).converse(settled.options, start);
}

export async function talkAction(_flags: unknown, command: Command): Promise<void> {
  await talk(await optionsOf(command), {});
}

import type { Command } from "commander";
import { flagOf } from "../config/options.js";
import { stop } from "../orchestrator/stop-run.js";
import { type Steered, send, setLimits } from "../runs/control.js";
import { LIMIT_NAMES, noLimit } from "../runs/limits.js";
import { findRun, headersOf } from "../runs/stored-runs.js";
import { kindOf } from "../transcript/kinds.js";
import { ROOT_ID } from "../transcript/run-records.js";
import { outputFormatOf } from "./command.js";
import { suggestion } from "./ending/suggestion.js";
import { readMessage } from "./input.js";
import { parseLimit } from "./numbers.js";
import { printData, stderr } from "./terminal/output.js";

function nameOf({ agent_id, agent_number, label }: Steered): string {
  return agent_id === ROOT_ID ? ROOT_ID : `#${agent_number} ${label} (${agent_id})`;
}

export async function sendAction(
  run: string,
  agent: string,
  text: string,
  _flags: unknown,
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const sent = await send(run, agent, await readMessage(text));
  const effect = sent.had_ended ? "It had ended, and goes back to work." : "It reads this before its next turn.";
  await printData(format, sent, () => [`Sent to ${nameOf(sent)}. ${effect}`]);
}

export async function stopAction(
  run: string,
  agent: string | undefined,
  _flags: unknown,
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const stopped = await stop(run, agent);
  const { session_id, agent_id, had_ended } = stopped;
  const isWholeRun = agent_id === ROOT_ID;
  const whom = isWholeRun ? `run ${session_id}` : nameOf(stopped);
  await printData(format, stopped, () => [had_ended ? `${whom} had ended already.` : `Stopping ${whom}.`]);
  if (!isWholeRun) return;
  const [found] = headersOf([findRun(session_id, {})], () => undefined);
  const resume = found ? kindOf(found.header).resume : "resume";
  stderr.line(suggestion("Continue it later with", `${resume} ${session_id}`));
}

export async function limitsAction(run: string, _flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  // A variable left over in this terminal must not change a run that the user only meant to look at.
  const flags = command.opts<Record<string, string | undefined>>();
  const changes = LIMIT_NAMES.flatMap((name) =>
    flags[name] === undefined ? [] : [[name, parseLimit(name, flags[name], flagOf(name))]],
  );
  const now = await setLimits(run, Object.fromEntries(changes));
  const width = Math.max(...LIMIT_NAMES.map((name) => flagOf(name).length));
  await printData(format, now, () =>
    LIMIT_NAMES.map((name) => `${flagOf(name).padEnd(width)}  ${now.limits[name] ?? noLimit(name)}`),
  );
  if (!now.live) stderr.line("The run is not live. These are the limits that it last had.");
}

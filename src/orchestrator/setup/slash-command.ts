import { existsSync } from "node:fs";
import { UsageError } from "../../base/errors.js";
import { nearMiss } from "../../config/files/near-miss.js";
import { findNamed, parseSlashCommand } from "../../config/names.js";
import { loadSkill } from "../../tools/skill.js";
import type { Draft } from "../../transcript/jsonl.js";
import { kindOf } from "../../transcript/kinds.js";
import { ROOT_ID, type RunRecord } from "../../transcript/run-records.js";
import type { Lifetime } from "./lifetime.js";
import { commandsOf } from "./named-commands.js";
import { checkFits } from "./prompt-size.js";
import type { Session } from "./session.js";

/** What the user wrote, as an agent is to read it. */
export interface Said {
  text: string;
  /** To follow the record of the message: they put the skill's guards and grants in force. */
  records: Draft<RunRecord>[];
}

const TRUST = "Run `brood trust`, or pass --trust.";

/** Puts the text of the user's command or skill in the place of `/name arguments`. Any other prompt stays as it is. */
export async function expandCommand(
  session: Session,
  typed: string,
  { signal, warn }: Pick<Lifetime, "signal" | "warn">,
  isOpening = false,
): Promise<Said> {
  const { plan, env, policy } = session;
  const { name, args = "", attached = "" } = parseSlashCommand(typed) ?? {};
  if (name === undefined) return { text: typed, records: [] };
  const offered = await commandsOf(plan.files);
  const command = findNamed(offered, name);
  if (!command) {
    const names = offered.map((each) => each.name);
    const meant = names.filter((each) => nearMiss(name, [each, each.replace(/.*:/, "")]));
    // It may be a path, as in "/tmp is full".
    if (existsSync(`/${name}`)) return { text: typed, records: [] };
    if (meant.length > 0)
      throw new UsageError(
        `There is no command /${name}. Did you mean /${meant.join(" or /")}? To send it as it is, put a space first.`,
      );
    warn(`There is no command /${name}, so the prompt is sent as it is.`);
    return { text: typed, records: [] };
  }

  const { skill } = command;
  const said = (instructions: string, allows = false): Said => {
    const text = instructions + attached;
    checkFits(session, text);
    const record = { type: "skill", agentId: ROOT_ID, name: command.name, allows } as const;
    return { text, records: [isOpening ? { ...record, brief: text } : record] };
  };
  if (!skill) return said(await orderToRun(session, command.name, args));

  const { trustsCommands, onlyManagedRules } = plan.files;
  if (skill.needsTrust.toRun && !trustsCommands)
    throw new UsageError(`/${skill.name} runs commands or hooks of this project, and needs trust. ${TRUST}`);
  if (kindOf(plan).hasItems && skill.parts.length > 1 && /\{(item|content)\b/.test(args))
    throw new UsageError(`/${skill.name} runs its commands once, before the items, so they cannot be its arguments.`);
  const lacksTrust = skill.needsTrust.toAllow && !trustsCommands;
  if (lacksTrust) warn(`The allowed-tools of /${skill.name} need trust, and do not apply. ${TRUST}`);
  const allows = skill.allow.length > 0 && !lacksTrust && !onlyManagedRules;
  const instructions = await loadSkill(skill, args, { cwd: policy.cwd, env, policy, splitsArguments: true }, signal);
  return said(
    allows ? `${instructions}\n\nFor this task the user also allows: ${skill.allow.join(", ")}.` : instructions,
    allows,
  );
}

/** The parent starts the workflow, so that its value becomes a part of the conversation. */
async function orderToRun({ plan }: Session, name: string, args: string): Promise<string> {
  if (kindOf(plan).hasItems) throw new UsageError(`/${name} is a workflow, which a map's children cannot start.`);
  // One that is broken or lacks trust is refused before anything is spent.
  await (await import("../../workflow/catalog.js")).findWorkflow(name, plan.files.workflows);
  const input = JSON.stringify({ name, args: args || undefined });
  return `Run my workflow ${name} now, by calling Workflow with ${input}. Then tell me its result.`;
}

import { UsageError } from "../../base/errors.js";
import { namesItem } from "../../base/fill-item.js";
import { isRecord } from "../../base/records.js";
import { findNamed, parseSlashCommand } from "../../config/names.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import type { PassRecord } from "../../transcript/workflow-records.js";
import type { WorkflowListing } from "../../workflow/catalog.js";
import type { PreparedRun } from "../hosted-run.js";
import { type Job, startJob } from "../job.js";
import { AgentDriver } from "../kinds/agent.js";
import { type Naming, underName } from "../named-run.js";
import { createRun } from "../new-run.js";
import { prepareResume } from "../resume.js";
import { planAsTrusted } from "../setup/inspect.js";
import type { Lifetime } from "../setup/lifetime.js";
import { commandsOf } from "../setup/named-commands.js";
import { planRun } from "../setup/plan.js";
import type { CommonOptions } from "../setup/run-options.js";
import { openSession, type Session } from "../setup/session.js";
import { argsOf, scriptOf, type WorkflowChoice } from "./choice.js";

export interface WorkflowOptions<Args = unknown> extends CommonOptions, WorkflowChoice<Args> {
  /** A saved or bundled workflow. With `file`, `script` or `run`, it names the run, as `runName` does. */
  name?: string;
  runName?: string;
}

type Wanted = Pick<PassRecord, "meta" | "script">;

async function wantedBy<Args>({
  name,
  runName: _runName,
  file,
  script,
  run,
  args: _args,
  ...common
}: WorkflowOptions<Args>): Promise<Wanted> {
  const given = await scriptOf({ file, script, run });
  if (given) return given;
  if (typeof name !== "string")
    throw new UsageError(
      'The options need a name, a file, a script or a function, as in: workflow({ name: "audit" }).',
    );
  const { findWorkflow } = await import("../../workflow/catalog.js");
  const { meta, ...source } = await findWorkflow(name, (await planRun("workflow", common)).files.workflows);
  return { meta, script: { file: source.file, source: source.source } };
}

/** A script may ask for the user's check to come last, if there is one and it can. */
async function defaultVerifyAt(
  { verifyAt }: Wanted["meta"],
  common: CommonOptions,
): Promise<CommonOptions["verifyAt"]> {
  const verify = verifyAt && (await planRun("workflow", common)).settings.verify;
  return verify && !namesItem(verify) ? verifyAt : undefined;
}

/** Throws as `workflow` would for a script that cannot be found, trusted or parsed. Nothing is run. */
export async function checkWorkflow<Args>(options: WorkflowOptions<Args>): Promise<PassRecord["meta"]> {
  return (await wantedBy(options)).meta;
}

/** `completeArgs` may add to the args what it saves in the new run's folder. */
export async function prepareWorkflow<Args>(
  options: WorkflowOptions<Args>,
  lifetime: Lifetime,
  completeArgs?: (runDir: string, session: Session) => Promise<unknown>,
): ReturnType<typeof underName> {
  const { name, runName, file, script, run, args: given, ...common } = options;
  const wanted = await wantedBy(options);
  const args = argsOf(given);
  const create = async (naming: Naming): Promise<PreparedRun> => {
    const verifyAt = common.verifyAt ?? (await defaultVerifyAt(wanted.meta, common));
    const session = await openSession("workflow", { ...common, verifyAt }, lifetime);
    session.plan.inCode.workflow = run;
    const budget = { total: session.plan.settings.maxBudgetTokens ?? null, spent: 0 };
    const subject = [args, ...(isRecord(args) ? [args.question, args.task, args.focus] : [])].find(
      (text) => typeof text === "string" && text.trim(),
    );
    const prompt = `${wanted.meta.name}: ${(subject as string | undefined) ?? wanted.meta.description}`;
    const created = await createRun(session, { prompt, forkedFrom: [], ...naming }, lifetime, async (journal) => {
      const whole = (await completeArgs?.(journal.dir, session)) ?? args;
      journal.append({ type: "workflow_pass", agentId: ROOT_ID, ...wanted, args: whole, budget });
    });
    return { ...created, driver: new AgentDriver() };
  };
  const job = { "the script": wanted.script?.source ?? String(run), "the args": args };
  const takeUp = (id: string): Promise<PreparedRun> => prepareResume(id, { ...common, run }, lifetime);
  const ownName = runName ?? ((file ?? script ?? run) === undefined ? undefined : name);
  return underName({ name: ownName, kind: "workflow", options: common, job, create, takeUp }, lifetime);
}

/** Runs a script, or a function, that passes results from agent to agent. Its value is the result's `structured_output`. */
export function workflow<Args>(options: WorkflowOptions<Args>): Job {
  const given = { ...options };
  return startJob(given.signal, (lifetime) => prepareWorkflow(given, lifetime));
}

/** The saved workflows, the nearest first, and the bundled ones. */
export async function listWorkflows(options: CommonOptions = {}): Promise<WorkflowListing[]> {
  const { listAll } = await import("../../workflow/catalog.js");
  return listAll((await planAsTrusted(options, "workflow")).plan.files.workflows);
}

/** The workflow that a prompt such as `/audit src` names, if it names one. */
export async function workflowNamedBy(
  prompt: string,
  options: CommonOptions,
): Promise<{ name: string; args: string } | undefined> {
  const typed = parseSlashCommand(prompt);
  const command = typed && findNamed(await commandsOf((await planAsTrusted(options)).plan.files), typed.name);
  return command && !command.skill ? { name: command.name, args: typed.args } : undefined;
}

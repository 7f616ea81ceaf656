import { UsageError } from "../base/errors.js";
import { ownTurn } from "../base/own-turn.js";
import { checkTakeBack, recoverHistory } from "../runs/history.js";
import { lockRun } from "../runs/run-lock.js";
import { findAgent, findRun } from "../runs/stored-runs.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { readAgentRecords } from "../transcript/agent-transcript.js";
import { asRefusal, type Draft, FORMAT } from "../transcript/jsonl.js";
import { isFinal } from "../transcript/outcome.js";
import { missingRecords, RunJournal, replayRun } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import { ROOT_ID, type RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { WorkflowFunction } from "../workflow/function.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { followUp } from "./kinds/agent.js";
import type { Resumer, Resumption } from "./kinds/driver.js";
import { checkItemLimit } from "./kinds/map.js";
import { resumerOf } from "./kinds/resumers.js";
import { newPass } from "./kinds/workflow.js";
import { checkPrompt } from "./setup/check-prompt.js";
import type { Lifetime } from "./setup/lifetime.js";
import type { Plan } from "./setup/plan.js";
import { checkFits } from "./setup/prompt-size.js";
import type { CommonOptions } from "./setup/run-options.js";
import { openSession, sessionRecord } from "./setup/session.js";
import { expandCommand } from "./setup/slash-command.js";
import { argsOf, scriptOf, type WorkflowChoice } from "./workflows/choice.js";

/** For a workflow, `file`, `script` and `args` replace what it had. One that is a function needs `run` again. */
export interface ResumeOptions<Args = unknown> extends CommonOptions, WorkflowChoice<Args> {
  /** A follow-up for the parent. */
  prompt?: string;
  /** For a map: run only so many of the items that are left. */
  limit?: number;
}

export interface RedoOptions<Args = unknown> extends CommonOptions, Pick<WorkflowChoice<Args>, "run"> {
  /** Replaces the children's brief. */
  prompt?: string;
}

/** Reads the first record of each transcript that may be taken up, which throws if it is of a newer format. */
export async function checkFormats(state: RunState, dir: string): Promise<void> {
  for (const node of state.agents.values()) {
    if (node.started && (node.status !== "completed" || node === state.root)) {
      await ownTurn();
      const [_header] = readAgentRecords(runPaths.transcript(dir, node.name), () => undefined);
    }
  }
}

/** Whether a child has a copy, and where its work lands, is settled when it is made. A flag that comes later must not seem to apply. */
function checkMerging({ session, agents, kind }: RunState, { settings, isolates, queueUrl }: Plan): void {
  const children = [...agents.values()].slice(1);
  if (children.length > 0 && settings.branch !== session.options.branch) {
    throw new UsageError("--branch cannot change once a run has children. Start a new run for that.");
  }
  const { isolation, verify, branch, verifyAt = "each" } = session.options;
  if (children.length > 0 && verify !== undefined && settings.verifyAt !== verifyAt)
    throw new UsageError("--verify-at cannot change once a run has children. Start a new run for that.");
  const unisolated = children.some(({ spawn, status }) => !spawn?.isolated && (kind.hasItems || !isFinal(status)));
  if (isolates && (isolation ?? verify ?? branch) === undefined && unisolated) {
    throw new UsageError(
      `This run's children have no copies of their own, so ${queueUrl ? "they can change no file on a worker. Resume without --queue or with --permission-mode plan, or start a new run" : "--isolation and --verify cannot be added to it. Start a new run with them"}.`,
    );
  }
}

interface Reopening {
  reference: string;
  options: CommonOptions;
  asked: Resumption;
  inCode: WorkflowFunction<never> | undefined;
  /** May refuse. Otherwise it gives the records that set the run going, and the children whose work is to be replaced. */
  decide: (state: RunState, resumer: Resumer) => { drafts: Draft<RunRecord>[]; takeBack?: AgentNode[] };
}

/** Takes up a stored run. Nothing is written until all that may refuse has passed. */
async function reopen(
  { reference, options, asked, inCode, decide }: Reopening,
  lifetime: Lifetime,
): Promise<PreparedRun> {
  const dir = findRun(reference, options);
  const lock = await lockRun(dir);
  lifetime.onEnd(() => lock.release());
  const state = replayRun(dir, lifetime.warn);
  const resumer = resumerOf(state);
  const { prompt, workflow } = asked;
  if ((workflow || inCode) && !state.kind.hasScript)
    throw new UsageError(`Run ${state.header.id} is no workflow, so it takes no script and no args.`);
  const { script } = { ...state.workflows.get(ROOT_ID)?.pass, ...workflow };
  if (script === null && !inCode)
    throw new UsageError(
      `Run ${state.header.id} is a function in code. Continue it from the library, with that as \`run\`.`,
    );
  await checkFormats(state, dir);
  // Damaged lines in these are named when each agent takes up its own transcript.
  const caughtUp = [...missingRecords(state, dir, () => undefined)];
  const decided = decide(state, resumer);
  const session = await openSession(state.header.kind, options, lifetime, state);
  session.plan.inCode.workflow = inCode;
  checkMerging(state, session.plan);
  if (prompt !== undefined) checkFits(session, checkPrompt(prompt));
  const journal = new RunJournal(dir, state);
  lifetime.onEnd(() => journal.close());
  const context = await session.hooks.greet(journal, "resume", prompt, lifetime);
  const isFollowUp = prompt !== undefined && !asked.isRedo && state.kind.hasParent;
  const said = isFollowUp ? await expandCommand(session, prompt, lifetime) : undefined;
  try {
    await recoverHistory(journal, lifetime.warn);
    if (decided.takeBack) await checkTakeBack(journal, decided.takeBack);
    for (const draft of [
      { type: "resume", format: FORMAT, ...sessionRecord(session) } as const,
      ...caughtUp,
      ...(said?.records.length ? [followUp(state, said.text), ...said.records] : decided.drafts),
    ])
      journal.append(draft);
  } catch (error) {
    throw asRefusal(error);
  }
  return { session, driver: resumer.driver(asked), journal, lock, context, resumed: true };
}

export async function prepareResume<Args>(
  reference: string,
  options: ResumeOptions<Args>,
  lifetime: Lifetime,
): Promise<PreparedRun> {
  const { prompt, limit, file, script, run, args, ...common } = options;
  checkItemLimit(limit);
  const given = await scriptOf({ file, script, run });
  // The same function goes on with its pass.
  const changes = { ...(run ? {} : given), ...(args !== undefined && { args: argsOf(args) }) };
  const asked = { prompt, limit, workflow: Object.keys(changes).length > 0 ? changes : undefined };
  const decide: Reopening["decide"] = (state, resumer) => ({ drafts: resumer.records(state, asked) });
  return reopen({ reference, options: common, asked, inCode: run, decide }, lifetime);
}

/** Continues a run with its saved options, under those given here. Nothing that has completed is asked for again. */
export function resume<Args>(reference = "last", options: ResumeOptions<Args> = {}): Job {
  return startJob(options.signal, (lifetime) => prepareResume(reference, options, lifetime));
}

function childrenToRedo(state: RunState, agents: readonly string[]): AgentNode[] {
  const chosen = new Set(agents.map((agent) => findAgent(state, agent)));
  if (chosen.size === 0 || chosen.has(state.root))
    throw new UsageError("Name the children to redo. To start the parent again, use `brood fork`.");
  for (const node of chosen) {
    const label = `Child ${node.number} (${node.id})`;
    if (!isFinal(node.status)) throw new UsageError(`${label} has not ended yet. Resume the run first.`);
    if (state.isWorkflow(node)) throw new UsageError(`${label} is a workflow. Name those of its agents to redo.`);
    const above = node.lineage().slice(1);
    if (above.some((other) => chosen.has(other)))
      throw new UsageError(`${label} works for another child that is to be redone. Name that one alone.`);
    const holder = above.findLast(({ spawn }) => spawn?.isolated);
    if (holder)
      throw new UsageError(
        `The work of ${label.toLowerCase()} is part of what child ${holder.number} handed in. Redo that one.`,
      );
  }
  return [...chosen];
}

/** Runs children afresh, keeping their old transcripts. Their work is replaced only by work that lands. Their parent hears the new reports. */
export function redo<Args>(reference: string, agents: readonly string[], options: RedoOptions<Args> = {}): Job {
  const { prompt, run, ...common } = options;
  const decide: Reopening["decide"] = (state) => {
    const nodes = childrenToRedo(state, agents);
    const drafts = nodes.map(
      ({ id, parent }): Draft<RunRecord> => ({
        type: "continue",
        key: `redo-${id}-${state.lastRecord}`,
        agentId: id,
        background: state.hasModel(parent),
        redo: { prompt },
      }),
    );
    const workflows = new Set(nodes.flatMap((node) => node.lineage().filter((each) => state.isWorkflow(each))));
    return { drafts: [...drafts, ...[...workflows].flatMap((each) => newPass(state, each))], takeBack: nodes };
  };
  const asked = { prompt, isRedo: true };
  return startJob(common.signal, (lifetime) =>
    reopen({ reference, options: common, asked, inCode: run, decide }, lifetime),
  );
}

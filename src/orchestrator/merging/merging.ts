import { join, relative } from "node:path";
import { messageOf } from "../../base/errors.js";
import { fillItem, namesItem } from "../../base/fill-item.js";
import { labelOf } from "../../base/item.js";
import { firstNames, oneLine, plural } from "../../base/text.js";
import type { CheckUse, HandIn, MergeFailure, Stop } from "../../loop/host.js";
import type { Policy } from "../../policy/access.js";
import { isInside } from "../../policy/paths.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { blankOutcome, type Outcome, type Written } from "../../transcript/outcome.js";
import type { AgentsWork, LandOptions, LandResult, Work } from "../../workspace/isolation.js";
import type { Approvals } from "../approvals.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Tree } from "../tree.js";
import type { Copies } from "./copies.js";
import { failureToRepair, mergeFailureOf, type Refusal } from "./failures.js";
import { type Author, Guard } from "./guard.js";
import { completeLate } from "./late-completion.js";
import { checksDueFor, hasOwnCopy, verifiesAtEnd } from "./ownership.js";
import { RefusedWork } from "./refused-work.js";
import { awaitRepairs, repairsOf, startRepair } from "./repair.js";

const NAMES_SHOWN = 10;
const LINES_SHOWN = 30;

function authorOf(agent: LiveAgent, policy: Policy, { filesChanged, filesEdited = [] }: Written): Author {
  const { root = policy.cwd } = policy.copy ?? {};
  const inCopy = (paths: string[]): string[] =>
    paths.filter((path) => isInside(root, path)).map((path) => relative(root, path));
  return { agent, policy, written: { filesChanged: inCopy(filesChanged), filesEdited: inCopy(filesEdited) } };
}

/** How an agent ends whose wait for a merge was cut off. */
function cutOff({ signal }: LiveAgent, error: unknown): Pick<Outcome, "status" | "cause" | "error"> {
  return signal.aborted ? (signal.reason as Stop) : { status: "paused", cause: null, error: messageOf(error) };
}

function commitMessageOf({ item, spawn }: AgentNode, prompt: string): string {
  const description = spawn?.description ?? oneLine(prompt, 60);
  const label = labelOf(item ?? "");
  return item === undefined || description.includes("{item}")
    ? description.replaceAll("{item}", () => label)
    : `${description}: ${label}`;
}

/** Takes agents' work to the merge queue, and decides what becomes of work that is refused. */
export class Merging {
  readonly #run: RunContext;
  readonly #tree: () => Tree;
  readonly #copies: Copies;
  readonly #guard: Guard;
  readonly #refused: RefusedWork;

  constructor(run: RunContext, tree: () => Tree, copies: Copies, approvals: Approvals) {
    this.#run = run;
    this.#tree = tree;
    this.#copies = copies;
    this.#guard = new Guard(run, approvals);
    this.#refused = new RefusedWork(
      run,
      (node) => tree().isAtWork(node),
      () => copies.open(),
      // The siblings that it waits for may all be waiting for an answer.
      () => approvals.checkProgress(),
    );
  }

  /** Gives what stands in the way, if anything does. */
  async land(agent: LiveAgent, policy: Policy, { moment, written }: HandIn): Promise<MergeFailure | undefined> {
    const { node } = agent;
    if (node.spawn?.call?.keepsBranch) return undefined;
    const author = authorOf(agent, policy, written);
    if (!node.parent && verifiesAtEnd(this.#run.plan)) return moment === "end" ? this.#landWhole(author) : undefined;
    // With no children to wait for, the end of its reply is its end.
    if (moment === "reply" && !node.awaited?.size) return undefined;
    const sentBack = (): string | undefined => this.#run.state.workspace.stays.get(node.name)?.sentBack;
    const seen = sentBack();
    const refusal = await this.#handIn(author);
    if (!refusal) return undefined;
    const hasSiblings = (node.parent?.children.length ?? 0) > 1;
    const mergeFailure = mergeFailureOf(refusal, await this.#copies.copyOf(node), hasSiblings);
    // It left its work as it was, as it is told to if that needs its siblings', and there is nothing new to tell it.
    if (hasSiblings && refusal.kind === "failed" && seen !== undefined && sentBack() === seen)
      return { ...mergeFailure, isFinal: true };
    if (moment !== "end")
      this.#run.warn(
        `The ${this.#run.state.hasModel(node) ? "parent" : "script"}'s own edits are held back: ${mergeFailure.problem}.`,
      );
    return mergeFailure;
  }

  /** The end of a root that has no model: a map's whose check comes last, or a workflow's. */
  async landRoot(agent: LiveAgent, policy: Policy): Promise<Outcome> {
    try {
      const mergeFailure = await this.land(agent, policy, { moment: "end", written: { filesChanged: [] } });
      if (!mergeFailure) return blankOutcome("completed");
      return blankOutcome("failed", "not_merged", `The work was not merged: ${mergeFailure.problem}.`);
    } catch (error) {
      return { ...blankOutcome("paused"), ...cutOff(agent, error) };
    }
  }

  /** Why the agent may not run its check unasked, if it may not. */
  async objectionToCheck(agent: LiveAgent, policy: Policy, { written, writes }: CheckUse): Promise<string | undefined> {
    const { node } = agent;
    if (!policy.copy || !hasOwnCopy(node, this.#run)) return undefined;
    const { refused, consulted } = await this.#inspect(authorOf(agent, policy, written));
    if (refused)
      return `Your copy changes ${refused}, and that needs the user's yes. Put it back as it was to run the check.`;
    const { root } = policy.copy;
    const script = [...consulted].find((file) => writes.some((path) => isInside(path, join(root, file))));
    return (
      script &&
      `The line changes ${script}, which has a say in what the check runs. Make the change and run the check in two calls.`
    );
  }

  /** Children land in the user's folder, and the parent must find their work in its copy. */
  async updateParentsCopy({ node }: LiveAgent): Promise<void> {
    if (node.parent || !this.#run.state.workspace.activeStay(node.name)) return;
    const conflicts = await (await this.#copies.open()).update(node.name);
    if (conflicts.length === 0) return;
    const notice = `Your edits conflict with changes that have landed since. Keep what both sides meant, and remove the conflict markers from: ${firstNames(conflicts, NAMES_SHOWN)}`;
    this.#tree().send(
      node,
      `<runtime-notice>${notice}</runtime-notice>`,
      `conflict-${this.#run.state.lastRecord}`,
      false,
    );
  }

  /** Frees the copy of an agent that has ended. Work that was refused is not given up until it has been tried with its siblings'. */
  async leave(agent: LiveAgent, policy: Policy, ending: Outcome): Promise<Outcome> {
    const { node } = agent;
    const author = authorOf(agent, policy, ending);
    const outcome = await this.#copies.leave(node, { ...ending, filesEdited: undefined }, author.written);
    const stay = this.#run.state.workspace.stays.get(node.name);
    // A child whose change needs its siblings' may well answer the refusal by saying that it is blocked.
    const gaveUp = outcome.cause === "blocked" && stay?.sentBack === stay?.kept?.onBranch?.work.tree;
    const isRefused = (outcome.cause === "not_merged" || gaveUp) && stay?.kept?.onBranch && !stay.conflict;
    if (!isRefused || !node.parent || checksDueFor(node, this.#run).length === 0) return outcome;
    try {
      const { work, refused } = await this.#inspect(author);
      if (!work || refused) return outcome;
      if (!(await this.#refused.hold(agent, { agent: node.name, ...this.#optionsFor(author, work), work })))
        return outcome;
    } catch (error) {
      return { ...outcome, ...cutOff(agent, error) };
    }
    const facts = this.#copies.factsOf(node, policy.copy?.mainRoot ?? "");
    this.#announce(node, "merged", facts.filesChanged.length);
    return completeLate(this.#run, node, { ...outcome, ...facts });
  }

  onAgentEnd({ parent }: AgentNode): void {
    this.#refused.reconsider(parent);
  }

  /** Checks all that has gathered in the root's copy, and has children repair it for as long as attempts are left. */
  async #landWhole(author: Author): Promise<MergeFailure | undefined> {
    const { agent } = author;
    const { node } = agent;
    const { verify, mergeAttempts } = this.#run.plan.settings;
    for (;;) {
      await awaitRepairs(this.#tree(), agent);
      const refusal = await this.#handIn(author, `Checking all the work with \`${verify}\`.`);
      if (!refusal) return undefined;
      const copy = await this.#copies.copyOf(node);
      const mergeFailure = mergeFailureOf(refusal, copy, false);
      if (refusal.kind === "unapproved") return mergeFailure;
      if (repairsOf(node).length >= mergeAttempts) {
        const failure = failureToRepair(refusal, copy, LINES_SHOWN);
        this.#run.warn(`The work is not merged after ${plural(mergeAttempts, "round")} of repair. ${failure}`);
        return { ...mergeFailure, isFinal: true };
      }
      const { work } = await (await this.#copies.open()).workOf(node.name);
      agent.throwIfHalted();
      startRepair(this.#run, this.#tree(), failureToRepair(refusal, copy), [...(work?.files ?? [])]);
    }
  }

  /** `notice` is shown if there is anything to check. */
  async #handIn(author: Author, notice?: string): Promise<Refusal | undefined> {
    const { agent } = author;
    const { node } = agent;
    const { work, leftOut, refused } = await this.#inspectWithoutProducts(author);
    if (refused) {
      this.#announce(node, "unapproved", 0);
      return { kind: "unapproved", what: refused };
    }
    if (!node.parent && !work?.files.size) return undefined;
    if (notice) this.#run.emit({ type: "notice", message: notice });
    const handedIn = (await this.#copies.open()).land(node.name, { ...this.#optionsFor(author, work), work });
    const result: LandResult = await this.#copies.waitForLanding(agent, handedIn);
    this.#announce(node, result.kind, "files" in result ? result.files.length : 0);
    return result.kind === "merged" ? undefined : { ...result, leftOut };
  }

  #announce(node: AgentNode, outcome: Refusal["kind"] | "merged", files: number): void {
    const gathered = outcome === "merged" && node.parent !== undefined && verifiesAtEnd(this.#run.plan);
    this.#run.emit({ type: "merge", agentId: node.id, outcome, files, ...(gathered && { gathered }) });
  }

  async #inspect(author: Author): Promise<AgentsWork & { refused?: string; consulted: Set<string> }> {
    const { work, leftOut } = await (await this.#copies.open()).workOf(author.agent.node.name, author.written);
    return { work, leftOut, ...(work ? await this.#guard.inspect({ ...author, work }) : { consulted: new Set() }) };
  }

  /** Finding the products runs the check, which must wait until the guard has let the work through. */
  async #inspectWithoutProducts(author: Author): Promise<AgentsWork & { refused?: string }> {
    const inspected = await this.#inspect(author);
    const { work, refused } = inspected;
    if (!work || refused) return inspected;
    const options = { ...this.#optionsFor(author, work), work };
    const hadAny = await (await this.#copies.open()).dropProducts(author.agent.node.name, author.written, options);
    return hadAny ? this.#inspect(author) : inspected;
  }

  #optionsFor({ agent, policy }: Author, work: Work | undefined): LandOptions {
    const [{ node, signal }, { cwd, copy }] = [agent, policy];
    const checks = checksDueFor(node, this.#run);
    // The parent has no item, nor has a reducer, so each file that it changed is one.
    const items = (): string[] => (work?.filesLeft ?? []).map((file) => relative(cwd, join(copy?.root ?? cwd, file)));
    const verify =
      node.parent && !node.spawn?.reduces
        ? checks
        : checks.flatMap((check) => (namesItem(check) ? items().map((item) => fillItem(check, item)) : check));
    return { verify, item: node.item, message: commitMessageOf(node, this.#run.state.header.prompt), signal };
  }
}

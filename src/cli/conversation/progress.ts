import type { AgentResult, RunEvent, RunResult } from "../../index.js";
import { isFinal } from "../../transcript/outcome.js";
import { type AgentRow, Board } from "../progress/board.js";
import type { Standing } from "../progress/frame.js";

function additionOf(agent: AgentResult): RunEvent {
  const { id, parent_id, type, model, cost_usd, number, description, item, phase, status, usage } = agent;
  const names = { agentId: id, parentId: parent_id ?? "", agentType: type, model: model ?? "" };
  return { type: "agent_added", ...names, number, description, item, phase, status, usage, costUsd: cost_usd };
}

/** How the run stands in one job of a conversation, and which of its children belong to the work in hand. */
export class Progress {
  readonly board: Board;
  /** The size of the parent's context at its last reply. */
  contextTokens: number | undefined;
  /** The children that have worked since all were last at rest, and those that they work for. */
  readonly #round = new Set<AgentRow>();
  #roundStart = { at: 0, merged: 0 };

  /** `earlier` is the run as the last job left it. */
  constructor(earlier?: RunResult) {
    const [parent, ...children] = earlier?.agents ?? [];
    this.board = new Board(parent);
    // If the parent has work left, an event says so.
    if (parent) this.board.root.status = "completed";
    for (const child of children) this.board.apply(additionOf(child), 0);
  }

  /** Whether the parent is in a turn, and not just waiting for the user or for children in the background. */
  get isInTurn(): boolean {
    const { status, openCalls } = this.board.root;
    return status === "running" || status === "queued" || (status === "waiting" && openCalls > 0);
  }

  get hasChildrenAtWork(): boolean {
    return this.board.ended < this.board.children.length;
  }

  /** The board, less the children of earlier rounds. */
  get round(): Standing {
    const { root, start, batches, merged, projectedUsd, tokens, costUsd } = this.board;
    const children = this.board.children.filter((row) => this.#round.has(row));
    const ended = children.filter(({ status }) => isFinal(status)).length;
    const since = { startedAt: this.#roundStart.at, merged: merged - this.#roundStart.merged };
    const { all, of } = this.board.phases;
    const phases = { all: all.filter(({ workflow }) => this.#round.has(workflow)), of };
    return { root, start, batches, projectedUsd, tokens, costUsd, children, phases, ended, ...since };
  }

  apply(event: RunEvent, now: number): void {
    const { board } = this;
    const wasAtRest = !this.hasChildrenAtWork || event.type === "run_start";
    if (wasAtRest) {
      this.#round.clear();
      this.#roundStart = { at: now, merged: board.merged };
    }
    board.apply(event, now);
    if (!("agentId" in event)) return;
    const row = board.row(event.agentId);
    if (event.type === "message" && row === board.root) this.contextTokens = event.contextTokens;
    if (isFinal(row.status)) return;
    for (let next = row; next.parent; next = next.parent) this.#round.add(next);
  }
}

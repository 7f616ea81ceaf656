import { existsSync } from "node:fs";
import { messageOf } from "../../base/errors.js";
import { type Rewrite, rewriting } from "../../base/rewrite-paths.js";
import { plural } from "../../base/text.js";
import { statOf } from "../../config/files/text-file.js";
import { type Earlier, readEarlier } from "../../loop/reuse/earlier.js";
import { findRun, replayIntact } from "../../runs/stored-runs.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Warn } from "../../transcript/jsonl.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { RunState } from "../../transcript/run-state.js";
import type { Plan } from "../setup/plan.js";

function briefOf({ promptOverride, spawn }: AgentNode): string {
  return promptOverride ?? spawn?.prompt ?? "";
}

/** Why the run's journal alone rules a child out. */
function obstacleTo({ status, outcome, children }: AgentNode): string | undefined {
  if (status !== "completed" || !outcome) return "it had not completed";
  if (children.length > 0) return "it started children";
  if (outcome.filesChanged.length > 0 || outcome.isolation?.unmerged) return "it changed files";
  return outcome.scratchPath ? "it wrote scratch files" : undefined;
}

/** The run that `--reuse` names, with its children by their briefs. */
export class EarlierRun {
  readonly #byBrief = new Map<string, Map<string | undefined, AgentNode[]>>();
  #hasWarned = false;

  private constructor(
    readonly dir: string,
    readonly state: RunState,
    private readonly warn: Warn,
    runDir: string,
  ) {
    // A parent's brief may name a file in its scratch folder.
    const moved: Rewrite = rewriting(new Map([[dir, runDir]]));
    const briefs = new Map<string, string>();
    for (const node of this.children) {
      const brief = briefs.get(briefOf(node)) ?? moved(briefOf(node));
      briefs.set(briefOf(node), brief);
      const byItem = this.#byBrief.get(brief) ?? new Map<string | undefined, AgentNode[]>();
      const item = moved(node.item);
      const alike = byItem.get(item) ?? [];
      alike.push(node);
      this.#byBrief.set(brief, byItem.set(item, alike));
    }
  }

  /** Nothing, with a warning, if no child of that run can serve the one in `runDir`. */
  static open({ settings, home }: Plan, runDir: string, warn: Warn): EarlierRun | undefined {
    const none = (why: string): undefined => {
      warn(`--reuse: ${why} Every child runs.`);
    };
    const { reuse = "", cwd } = settings;
    try {
      const dir = findRun(reuse, { home, cwd });
      let damaged = false;
      const state = replayIntact(dir, () => (damaged = true));
      if (damaged || statOf(runPaths.journal(dir))?.size === 0)
        warn(`--reuse: ${runPaths.journal(dir)} is damaged. What is intact of run ${reuse} is reused.`);
      const folder = (state.session.options.cwd as string | undefined) ?? cwd;
      if (dir === runDir) return none("A run cannot reuse itself.");
      if (state.kind.hasAttempts) return none(`Run ${reuse} is a suite, whose attempts are never reused.`);
      if (state.header.format === 1) return none(`Run ${reuse} was stored by a brood that kept no record of effort.`);
      if (folder !== cwd) return none(`Run ${reuse} worked in another folder, ${folder}.`);
      // One whose request is still to be collected has no report, but the provider bills it all the same.
      const out = [...state.providerBatches.open.values()].reduce((sum, { permits }) => sum + permits.length, 0);
      if (out > 0)
        warn(
          `--reuse: run ${reuse} has ${plural(out, "request")} in batches that were not collected, and this run buys those children again. To use them, first run: brood resume ${reuse}`,
        );
      return new EarlierRun(dir, state, warn, runDir);
    } catch (error) {
      return none(messageOf(error));
    }
  }

  get id(): string {
    return this.state.header.id;
  }

  /** All that had a model, whether or not they can be reused. */
  get children(): AgentNode[] {
    return [...this.state.agents.values()].filter((node) => node.spawn && this.state.hasModel(node));
  }

  /** Those that had the brief and the item of `node`. */
  like(node: AgentNode): readonly AgentNode[] {
    return this.#byBrief.get(briefOf(node))?.get(node.item) ?? [];
  }

  /** A child's whole transcript, or why it is of no use. */
  read(node: AgentNode): Earlier | string {
    const obstacle = obstacleTo(node);
    if (obstacle) return obstacle;
    const earlier = readEarlier(this.dir, node.name);
    if (earlier) return earlier;
    const path = runPaths.transcript(this.dir, node.name);
    const why = `its transcript is ${existsSync(path) ? "damaged" : "missing"}`;
    if (!this.#hasWarned)
      this.warn(
        `--reuse: run ${this.id} has missing or damaged transcripts, such as ${path}. Only intact ones are reused.`,
      );
    this.#hasWarned = true;
    return why;
  }
}

import * as z from "zod";
import { stamp } from "./jsonl.js";

const snapshotSchema = z.object({ commit: z.string(), tree: z.string() });

/** Permissions, which git does not keep, by byte path. A folder's path ends in a slash; `null` means absent. */
const modesSchema = z.array(z.tuple([z.string(), z.number().nullable()]));

const landingSchema = z.object({
  agent: z.string(),
  message: z.string(),
  /** The tree of the target without this work, and the target with it. */
  before: z.string(),
  after: snapshotSchema,
  /** The agent's copy as it was handed in. */
  work: snapshotSchema,
  /** Relative to the repository. */
  files: z.array(z.string()),
  modesBefore: modesSchema,
  branchCommit: z.string().optional(),
  /** Test files, and tests in files, that the work took away. */
  removedTests: z.array(z.string()).optional(),
});

const rebaseSchema = z.object({
  kind: z.literal("rebase"),
  base: snapshotSchema,
  conflicts: z.array(z.string()),
  /** What the agent had handed in, and the commit of its own that it was on. */
  work: snapshotSchema,
  ownHead: z.string().optional(),
});

const writeSchema = z.object({
  kind: z.literal("writing"),
  /** The agent whose copy is written. Without one it is the user's folder, or the run's branch. */
  into: z.string().optional(),
  from: snapshotSchema,
  to: snapshotSchema,
  branchMove: z.object({ from: z.string().optional(), to: z.string() }).optional(),
  restoreModes: modesSchema.optional(),
  purpose: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("land"), landings: z.array(landingSchema) }),
    rebaseSchema,
    /** By position in `WorkspaceState.landings`. */
    z.object({ kind: z.literal("undo"), landings: z.array(z.number()) }),
  ]),
});

const keptSchema = z.object({
  /** `work` is a child of `base`, and the branch's tip unless `tip` is given. */
  onBranch: z
    .object({ name: z.string(), base: snapshotSchema, work: snapshotSchema, tip: z.string().optional() })
    .optional(),
  inCopy: z.boolean(),
  files: z.array(z.string()),
});

export const workspaceRecordSchema = z.object({
  ...stamp,
  type: z.literal("workspace"),
  step: z.discriminatedUnion("kind", [
    /** The run lands on a branch that starts at `head`. `view` is the user's files at that time. */
    z.object({ kind: z.literal("branched"), name: z.string(), head: z.string().optional(), view: snapshotSchema }),
    z.object({
      kind: z.literal("entered"),
      agent: z.string(),
      parent: z.string().optional(),
      copy: z.string(),
      base: snapshotSchema,
      head: z.string(),
      /** When the copy began to be made. */
      since: z.number().optional(),
    }),
    /** The agent took up the copy that was kept for it. */
    z.object({ kind: z.literal("returned"), agent: z.string() }),
    /** Files are about to change. Until `written` follows, a resume finishes the job. */
    writeSchema,
    z.object({ kind: z.literal("written") }),
    z.object({ kind: z.literal("left"), agent: z.string(), kept: keptSchema.optional() }),
  ]),
});

export type WorkspaceStep = z.infer<typeof workspaceRecordSchema>["step"];
export type Snapshot = z.infer<typeof snapshotSchema>;
export type Modes = z.infer<typeof modesSchema>;
export type Write = z.infer<typeof writeSchema>;
export type Kept = z.infer<typeof keptSchema>;
export type NewLanding = z.infer<typeof landingSchema>;
export type Landing = NewLanding & { into: string | undefined; undone: boolean };

/** An isolated agent's latest stay in a copy. */
export interface Stay {
  copy: string;
  parent: string | undefined;
  head: string;
  since: number | undefined;
  /** Whatever differs from this in the copy has not landed. */
  base: Snapshot;
  /** Commits in the copy whose content is accounted for. */
  knownCommits: string[];
  /** The last conflict: the tree that shows it, and the agent's work as it was before. */
  conflict?: { tree: string; files: string[]; base: Snapshot; work: Snapshot };
  active: boolean;
  hasLanded?: boolean;
  kept?: Kept;
}

/** What the steps add up to. It changes only by `apply`, live or in a replay. */
export class WorkspaceState {
  /** `view` is what children start from: the user's files as the run found them, and all that has landed since. */
  branch: { name: string; head: string | undefined; view: Snapshot } | undefined;
  readonly stays = new Map<string, Stay>();
  /** Oldest first. */
  readonly landings: Landing[] = [];
  /** Copies that hold work which exists nowhere else. */
  readonly keptCopies = new Set<string>();
  /** For each agent, the tip of every branch that its work was kept on. */
  readonly keptBranches = new Map<string, { name: string; tip: string }[]>();
  unfinishedWrite: Write | undefined;

  apply(step: WorkspaceStep): void {
    switch (step.kind) {
      case "branched":
        this.branch = { name: step.name, head: step.head, view: step.view };
        return;
      case "entered": {
        const { copy, parent, head, base, since } = step;
        this.stays.set(step.agent, { copy, parent, head, base, since, knownCommits: [base.commit], active: true });
        return;
      }
      case "writing":
        this.unfinishedWrite = step;
        return;
      case "written":
        if (this.unfinishedWrite) this.#finish(this.unfinishedWrite);
        this.unfinishedWrite = undefined;
        return;
      default:
        this.#changeStay(step);
    }
  }

  /** The agent's stay, if it has not left. */
  activeStay(agent: string | undefined): Stay | undefined {
    const stay = agent === undefined ? undefined : this.stays.get(agent);
    return stay?.active ? stay : undefined;
  }

  /** The files that the agent's merged work changed, relative to the repository. Work that was undone is left out. */
  mergedFiles(agent: string): string[] {
    const own = this.landings.filter((landing) => landing.agent === agent && !landing.undone);
    return [...new Set(own.flatMap((landing) => landing.files))].sort();
  }

  #changeStay(step: Extract<WorkspaceStep, { kind: "returned" | "left" }>): void {
    const stay = this.stays.get(step.agent);
    if (!stay) return;
    stay.active = step.kind === "returned";
    stay.kept = step.kind === "left" ? step.kept : undefined;
    const branch = stay.kept?.onBranch;
    if (branch) {
      const { name, tip = branch.work.commit } = branch;
      this.keptBranches.set(step.agent, [...(this.keptBranches.get(step.agent) ?? []), { name, tip }]);
    }
    if (stay.kept?.inCopy) this.keptCopies.add(stay.copy);
    if (step.kind === "returned") this.keptCopies.delete(stay.copy);
  }

  #finish({ into, to, purpose }: Write): void {
    if (into === undefined && this.branch) this.branch.view = to;
    if (purpose.kind === "land") {
      for (const landing of purpose.landings) {
        this.landings.push({ ...landing, into, undone: false });
        const stay = this.stays.get(landing.agent);
        if (!stay) continue;
        Object.assign(stay, { base: landing.work, conflict: undefined, hasLanded: true });
        // Work that was refused alone can land with others' after its agent has left.
        stay.kept = stay.kept?.inCopy ? { ...stay.kept, onBranch: undefined } : undefined;
      }
    } else if (purpose.kind === "undo") {
      for (const position of purpose.landings) {
        const landing = this.landings[position];
        if (landing) landing.undone = true;
      }
    } else {
      const stay = this.activeStay(into);
      if (!stay) return;
      const { base, conflicts, work, ownHead } = purpose;
      stay.conflict = conflicts.length > 0 ? { tree: to.tree, files: conflicts, base: stay.base, work } : undefined;
      stay.base = base;
      stay.knownCommits.push(base.commit, ...(ownHead ? [ownHead] : []));
    }
  }
}

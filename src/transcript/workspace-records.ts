import * as z from "zod";
import { stamp } from "./jsonl.js";

const snapshotSchema = z.object({ commit: z.string(), tree: z.string() });

/** Permissions, which git does not keep, by byte path. A folder's path ends in a slash; `null` means absent. */
const modesSchema = z.array(z.tuple([z.string(), z.number().nullable()]));

/** A file or a link, by git's mode and id. A folder has no id, and nor has a file whose content could not be saved. */
const entrySchema = z.object({ mode: z.string(), id: z.string(), permissions: z.number().optional() });

/** `path` is an absolute byte path. A folder's ends in a slash. */
const changeSchema = z.object({ path: z.string(), before: entrySchema.optional(), after: entrySchema.optional() });

/** Changes to the index, by path in the repository. A side with no entry is as HEAD has it. */
const stagedSchema = z.array(changeSchema).optional();

/** Work that landed as it was done, because its agent changed the user's files directly. */
const editSchema = z.object({
  kind: z.literal("edited"),
  agent: z.string(),
  /** Others whose commands ran at the same time, and may have made these changes instead. */
  orAgents: z.array(z.string()).optional(),
  changes: z.array(changeSchema),
  staged: stagedSchema,
});

/** A call is about to change files directly. Until `watched` follows, a kill leaves its changes to be found from this. */
const watchSchema = z.object({
  kind: z.literal("watching"),
  id: z.number(),
  agent: z.string(),
  /** What the call names, and what was at and under those paths. */
  targets: z.array(z.string()),
  found: z.array(z.tuple([z.string(), entrySchema])),
  /** For a call that may change anything: the repository's files, and when they were read. */
  scan: z.object({ tree: z.string(), at: z.number() }).optional(),
});

const undoSchema = z.object({
  kind: z.literal("undoing"),
  changes: z.array(changeSchema),
  staged: stagedSchema,
  /** The permissions to give back, and the folders to make or to remove. */
  modes: modesSchema,
  folders: modesSchema,
  /** By position in `WorkspaceState.landings`: those that are taken back, and those that are put back. */
  landings: z.array(z.number()),
  restored: z.array(z.number()),
  /** The attempt of a redo that the landings make way for. They return if it fails. */
  setAsideFor: z.string().optional(),
});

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
    /** The first check made these byte paths, which git does not ignore. They are nobody's work. */
    z.object({ kind: z.literal("built"), paths: z.array(z.string()) }),
    z.object({
      kind: z.literal("entered"),
      agent: z.string(),
      parent: z.string().optional(),
      copy: z.string(),
      base: snapshotSchema,
      head: z.string(),
      /** The repository that it is a copy of. */
      mainRoot: z.string().optional(),
      /** When the copy began to be made. */
      since: z.number().optional(),
      replaces: snapshotSchema.optional(),
    }),
    /** The agent took up the copy that was kept for it. */
    z.object({ kind: z.literal("returned"), agent: z.string() }),
    /** Files are about to change. Until `written` follows, a resume finishes the job. */
    writeSchema,
    z.object({ kind: z.literal("written") }),
    undoSchema,
    z.object({ kind: z.literal("undone") }),
    /** A redo has brought work, so the landings that were set aside for it stay out. */
    z.object({ kind: z.literal("replaced"), landings: z.array(z.number()) }),
    watchSchema,
    editSchema,
    z.object({ kind: z.literal("watched"), id: z.number() }),
    z.object({ kind: z.literal("left"), agent: z.string(), kept: keptSchema.optional() }),
  ]),
});

export type WorkspaceStep = z.infer<typeof workspaceRecordSchema>["step"];
export type Snapshot = z.infer<typeof snapshotSchema>;
export type Modes = z.infer<typeof modesSchema>;
export type Write = z.infer<typeof writeSchema>;
export type Kept = z.infer<typeof keptSchema>;
export type NewLanding = z.infer<typeof landingSchema>;
export type Entry = z.infer<typeof entrySchema>;
export type Change = z.infer<typeof changeSchema>;
export type Edit = z.infer<typeof editSchema>;
export type Watch = z.infer<typeof watchSchema>;
export type Undo = z.infer<typeof undoSchema>;

interface Standing {
  into: string | undefined;
  undone: boolean;
  setAsideFor?: string | undefined;
}
export type MergedLanding = NewLanding & Standing;
export type Landing = MergedLanding | (Edit & Standing);

export function isMerged(landing: Landing): landing is MergedLanding {
  return "work" in landing;
}

/** The agents that did the work, or may have. */
export function authorsOf(landing: Landing): string[] {
  return isMerged(landing) ? [landing.agent] : [landing.agent, ...(landing.orAgents ?? [])];
}

/** The id in the name of one of an agent's attempts. */
export function agentIdOf(name: string): string {
  return name.replace(/\.\d+$/, "");
}

/** An isolated agent's latest stay in a copy. */
export interface Stay {
  copy: string;
  parent: string | undefined;
  head: string;
  mainRoot: string | undefined;
  since: number | undefined;
  /** Whatever differs from this in the copy has not landed. */
  base: Snapshot;
  /** In a redo: the target with the earlier attempts' work, which `base` lacks. Merging from this takes that work out. */
  replaces?: Snapshot | undefined;
  /** Commits in the copy whose content is accounted for. */
  knownCommits: string[];
  /** The last conflict: the tree that shows it, and the agent's work as it was before. */
  conflict?: { tree: string; files: string[]; base: Snapshot; work: Snapshot };
  active: boolean;
  hasLanded?: boolean;
  /** The tree that its copy held when its work was last sent back. */
  sentBack?: string;
  kept?: Kept;
}

/** What the steps add up to. It changes only by `apply`, live or in a replay. */
export class WorkspaceState {
  /** `view` is what children start from: the user's files as the run found them, and all that has landed since. */
  branch: { name: string; head: string | undefined; view: Snapshot } | undefined;
  readonly stays = new Map<string, Stay>();
  /** Oldest first. */
  readonly landings: Landing[] = [];
  /** Those of the landings that each agent made directly, or may have. */
  readonly edits = new Map<string, (Edit & Standing)[]>();
  /** Copies that hold work which exists nowhere else. */
  readonly keptCopies = new Set<string>();
  /** For each agent, the tip of every branch that its work was kept on. */
  readonly keptBranches = new Map<string, { name: string; tip: string }[]>();
  /** What the check builds. */
  readonly products = new Set<string>();
  unfinishedWrite: Write | undefined;
  unfinishedUndo: Undo | undefined;
  /** Calls whose changes are yet to be recorded, each with the number of landings before it. */
  readonly watches = new Map<number, Watch & { position: number }>();

  apply(step: WorkspaceStep): void {
    switch (step.kind) {
      case "branched":
        this.branch = { name: step.name, head: step.head, view: step.view };
        return;
      case "built":
        for (const path of step.paths) this.products.add(path);
        return;
      case "entered": {
        const { copy, parent, head, mainRoot, base, since, replaces } = step;
        this.stays.set(step.agent, {
          copy,
          parent,
          head,
          mainRoot,
          base,
          since,
          replaces,
          knownCommits: [base.commit],
          active: true,
        });
        return;
      }
      case "writing":
        this.unfinishedWrite = step;
        return;
      case "written":
        if (this.unfinishedWrite) this.#finish(this.unfinishedWrite);
        this.unfinishedWrite = undefined;
        return;
      case "undoing":
        this.unfinishedUndo = step;
        return;
      case "undone":
        if (this.unfinishedUndo) this.#finishUndo(this.unfinishedUndo);
        this.unfinishedUndo = undefined;
        return;
      case "replaced":
        return this.#finishUndo({ landings: step.landings, restored: [] });
      case "watching":
        this.watches.set(step.id, { ...step, position: this.landings.length });
        return;
      case "edited": {
        const landing = { ...step, into: undefined, undone: false };
        this.landings.push(landing);
        for (const agent of authorsOf(landing))
          if (!this.edits.get(agent)?.push(landing)) this.edits.set(agent, [landing]);
        return;
      }
      case "watched":
        this.watches.delete(step.id);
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
    return [...new Set(own.filter(isMerged).flatMap((landing) => landing.files))].sort();
  }

  /** The files that the agent's children merged into its copy, relative to the repository. */
  filesMergedInto(agent: string): string[] {
    return this.landings.flatMap((landing) => (landing.into === agent && isMerged(landing) ? landing.files : []));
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

  #finishUndo({ landings, restored, setAsideFor }: Pick<Undo, "landings" | "restored" | "setAsideFor">): void {
    for (const position of landings) Object.assign(this.landings[position] ?? {}, { undone: true, setAsideFor });
    for (const position of restored)
      Object.assign(this.landings[position] ?? {}, { undone: false, setAsideFor: undefined });
  }

  #finish({ into, to, purpose }: Write): void {
    if (into === undefined && this.branch) this.branch.view = to;
    if (purpose.kind === "land") {
      for (const landing of purpose.landings) {
        this.landings.push({ ...landing, into, undone: false });
        const stay = this.stays.get(landing.agent);
        if (!stay) continue;
        Object.assign(stay, { base: landing.work, conflict: undefined, replaces: undefined, hasLanded: true });
        // Work that was refused alone can land with others' after its agent has left.
        stay.kept = stay.kept?.inCopy ? { ...stay.kept, onBranch: undefined } : undefined;
      }
    } else if (purpose.kind === "undo") {
      this.#finishUndo({ landings: purpose.landings, restored: [] });
    } else {
      const stay = this.activeStay(into);
      if (!stay) return;
      const { base, conflicts, work, ownHead } = purpose;
      stay.conflict = conflicts.length > 0 ? { tree: to.tree, files: conflicts, base: stay.base, work } : undefined;
      stay.base = base;
      stay.replaces = undefined;
      stay.sentBack = to.tree;
      stay.knownCommits.push(base.commit, ...(ownHead ? [ownHead] : []));
    }
  }
}

export const KIND_NAMES = ["run", "map", "suite", "workflow"] as const;
export type KindName = (typeof KIND_NAMES)[number];

/** What sets a kind of run apart, for all code but its driver. */
export interface Kind {
  /** Its root is an agent with a model, which can be told things. */
  hasParent: boolean;
  /** Its first children are a list of items, each of which ends for itself. */
  hasItems: boolean;
  /** Its children are scored attempts, each with a session and a folder of its own. None works in the user's files. */
  hasAttempts: boolean;
  /** Its root is a script, which starts the agents and gives the result. */
  hasScript: boolean;
  /** The command that continues it. */
  resume: string;
}

const PLAIN: Kind = { hasParent: false, hasItems: false, hasAttempts: false, hasScript: false, resume: "resume" };

export const KINDS: Record<KindName, Kind> = {
  run: { ...PLAIN, hasParent: true },
  map: { ...PLAIN, hasItems: true },
  suite: { ...PLAIN, hasAttempts: true, resume: "suite resume" },
  workflow: { ...PLAIN, hasScript: true },
};

export function kindOf({ kind }: { kind: KindName }): Kind {
  return KINDS[kind];
}

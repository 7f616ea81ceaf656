export const KIND_NAMES = ["run", "map", "suite"] as const;
export type KindName = (typeof KIND_NAMES)[number];

/** What sets a kind of run apart, for all code but its driver. */
export interface Kind {
  /** Its root is an agent with a model, which can be told things. */
  hasParent: boolean;
  /** Its first children are a list of items, each of which ends for itself. */
  hasItems: boolean;
  /** Its children are scored attempts, each with a session and a folder of its own. None works in the user's files. */
  hasAttempts: boolean;
  /** The command that continues it. */
  resume: string;
}

export const KINDS: Record<KindName, Kind> = {
  run: { hasParent: true, hasItems: false, hasAttempts: false, resume: "resume" },
  map: { hasParent: false, hasItems: true, hasAttempts: false, resume: "resume" },
  suite: { hasParent: false, hasItems: false, hasAttempts: true, resume: "suite resume" },
};

export function kindOf({ kind }: { kind: KindName }): Kind {
  return KINDS[kind];
}

/** The one with that name, in any letter case. A plugin's may go without its `plugin:`, if that leaves only one. */
export function findNamed<Item extends { name: string }>(items: readonly Item[], wanted: string): Item | undefined {
  const lower = wanted.toLowerCase();
  const scoped = items.filter(({ name }) => name.toLowerCase().endsWith(`:${lower}`));
  return (
    items.find(({ name }) => name === wanted) ??
    items.find(({ name }) => name.toLowerCase() === lower) ??
    (scoped.length === 1 ? scoped[0] : undefined)
  );
}

/** Splits `/name arguments`. A path has more slashes, and is none. */
export function parseSlashCommand(text: string): { name: string; args: string } | undefined {
  const [, name, args = ""] = /^\/([\p{L}\p{N}_][\p{L}\p{N}_.:-]*)(\s.*)?$/su.exec(text) ?? [];
  return name === undefined ? undefined : { name, args: args.trim() };
}

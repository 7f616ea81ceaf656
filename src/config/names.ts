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

const ATTACHED = "\n\n<attached>\n";

/** Splits `/name arguments`. A path has more slashes, and is none. */
export function parseSlashCommand(text: string): { name: string; args: string; attached: string } | undefined {
  const [, name, rest = ""] = /^\/([\p{L}\p{N}_][\p{L}\p{N}_.:-]*)(\s.*)?$/su.exec(text) ?? [];
  const [args = ""] = rest.split(ATTACHED, 1);
  return name === undefined ? undefined : { name, args: args.trim(), attached: rest.slice(args.length) };
}

/** Adds files and notes to a message. After a command they are marked, so that they are not taken for its arguments. */
export function withAttached(text: string, parts: readonly string[]): string {
  if (parts.length === 0 || !parseSlashCommand(text)) return [text, ...parts].join("\n\n");
  return `${text}${ATTACHED}${parts.join("\n\n")}\n</attached>`;
}

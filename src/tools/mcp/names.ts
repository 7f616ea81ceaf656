import { createHash } from "node:crypto";

const MAX_LENGTH = 128;
const HASH_LENGTH = 8;

interface Named {
  server: string;
  tool: string;
}

/** Gives each tool a name that is valid and unique, and sorts by it. The order of arrival changes neither. */
export function withApiNames<Item extends Named>(items: readonly Item[]): (Item & { name: string })[] {
  // A name that needs no change has first claim to itself.
  const rank = (item: Item): string => `${plainName(item) === validName(item) ? 0 : 1}${identityOf(item)}`;
  const taken = new Set<string>();
  return items
    .toSorted((a, b) => compare(rank(a), rank(b)))
    .map((item) => {
      let name = validName(item);
      while (name.length > MAX_LENGTH || taken.has(name)) {
        const hash = createHash("sha256").update(identityOf(item)).update(name).digest("hex");
        name = `${name.slice(0, MAX_LENGTH - HASH_LENGTH - 1)}_${hash.slice(0, HASH_LENGTH)}`;
      }
      taken.add(name);
      return { ...item, name };
    })
    .sort((a, b) => compare(a.name, b.name));
}

function plainName({ server, tool }: Named): string {
  return `mcp__${server}__${tool}`;
}

function validName(item: Named): string {
  return plainName(item).replace(/[^a-zA-Z0-9_-]/g, "_");
}

function identityOf({ server, tool }: Named): string {
  return JSON.stringify([server, tool]);
}

/** The same in every locale, since the order of tools is part of the cached prompt. */
function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

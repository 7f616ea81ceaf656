import { UsageError } from "../base/errors.js";

/** For `--queue`: run on this machine, whatever settings or a stored run say. */
export const NO_QUEUE = "none";
const MASK = "***";
const SECRET_PARAMETER = /password/i;
const KINDS: Record<string, QueueKind> = {
  "redis:": "redis",
  "rediss:": "redis",
  "postgres:": "postgres",
  "postgresql:": "postgres",
};

export type QueueKind = "redis" | "postgres";

/** A bare / ? or # in a password ends the host early, and the rest would be shown as if it were no secret. */
function hasSpiltPassword({ pathname, hash, searchParams }: URL): boolean {
  return [pathname, hash, ...searchParams.keys()].some((part) => part.includes("@"));
}

/** The error does not repeat the address, which may hold a password. */
export function queueKindOf(address: string): QueueKind {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const kind = url && !hasSpiltPassword(url) ? KINDS[url.protocol] : undefined;
  if (kind) return kind;
  throw new UsageError(
    "--queue takes an address such as redis://host:6379, rediss://:password@host or postgres://user:password@host/database. In a password, write / ? # and @ as %2F %3F %23 and %40.",
  );
}

function secretParametersOf({ searchParams }: URL): [string, string][] {
  return [...searchParams].filter(([name]) => SECRET_PARAMETER.test(name));
}

export function passwordsIn(address: string): string[] {
  if (!URL.canParse(address)) return [];
  const url = new URL(address);
  return [url.password, ...secretParametersOf(url).map(([, value]) => value)].filter(Boolean);
}

/** The address as it may be shown or saved. */
export function withoutPassword(address: string): string {
  if (passwordsIn(address).length === 0) return address;
  const url = new URL(address);
  if (url.password) url.password = MASK;
  for (const [name] of secretParametersOf(url)) url.searchParams.set(name, MASK);
  return url.href;
}

export function lacksPassword(address: string): boolean {
  return passwordsIn(address).includes(MASK);
}

import { attempt, UsageError } from "../base/errors.js";

/** For `--queue`: run on this machine, whatever settings or a stored run say. */
export const NO_QUEUE = "none";
const MASK = "***";
const SECRET_PARAMETER = /pas+w|pwd|^(pass|auth)$/i;
const KINDS: Record<string, QueueKind> = {
  "redis:": "redis",
  "rediss:": "redis",
  "postgres:": "postgres",
  "postgresql:": "postgres",
};

export type QueueKind = "redis" | "postgres";

/** A bare / ? or # in a password ends the host early, and the rest would be shown as if it were no secret. */
function hasSpiltPassword({ pathname, hash, search }: URL): boolean {
  const shown = search
    .slice(1)
    .split("&")
    .map((pair) =>
      pair.replace(/=.*/s, (value, end: number) => (SECRET_PARAMETER.test(pair.slice(0, end)) ? "" : value)),
    );
  return [pathname, hash, ...shown].some((part) => part.includes("@"));
}

function isWellEscaped(text: string): boolean {
  return attempt(() => decodeURIComponent(text)) !== undefined;
}

/** Redis takes no user without a password, so a lone word before the @ is a password that lacks its colon. */
function fitsRedis({ username, password, href }: URL): boolean {
  return (username === "" || passwordsIn(href).length > 0) && isWellEscaped(`${username}:${password}`);
}

/** The error does not repeat the address, which may hold a password. */
export function queueKindOf(address: string): QueueKind {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const kind = url && !hasSpiltPassword(url) ? KINDS[url.protocol] : undefined;
  if (kind === "postgres" || (kind && fitsRedis(url as URL))) return kind;
  throw new UsageError(
    "--queue takes an address such as redis://host:6379, rediss://:password@host or postgres://user:password@host/database. A colon goes before the password. In it, write / ? # @ and % as %2F %3F %23 %40 and %25.",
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

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { MiddlewareHandler } from "hono";
import { codeOf, messageOf, UsageError } from "../base/errors.js";

const TOKEN = /^[\w-]{43}$/;
/** With any port, since the near end of an SSH tunnel may have another. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

function storedToken(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const token = readFileSync(path, "utf8").trim();
  if (TOKEN.test(token) && (stats.mode & 0o077) === 0) return token;
  // One that others could read is no secret any more.
  rmSync(path, { force: true });
  return undefined;
}

function createToken(path: string): string {
  const token = randomBytes(32).toString("base64url");
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  writeFileSync(draft, `${token}\n`, { mode: 0o600, flag: "wx" });
  try {
    // A link appears whole or not at all, so two viewers that start together agree.
    linkSync(draft, path);
    return token;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    return storedToken(path) ?? token;
  } finally {
    rmSync(draft);
  }
}

/** The token is kept, so that an open page carries on when the viewer is started again. */
export function tokenOf(home: string): string {
  const path = join(home, "viewer-token");
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    return storedToken(path) ?? createToken(path);
  } catch (error) {
    throw new UsageError(`Could not keep the viewer's token in ${path}: ${messageOf(error)}`);
  }
}

/** Refuses another site's page, and a name that was pointed at this machine. */
export const requireOwnOrigin: MiddlewareHandler = async (context, next) => {
  const host = context.req.header("host") ?? "";
  const origin = context.req.header("origin");
  if (!LOOPBACK_HOST.test(host)) return context.json({ error: "The viewer answers only as localhost." }, 403);
  if (origin !== undefined && origin !== `http://${host}`)
    return context.json({ error: "The viewer answers only its own page." }, 403);
  return next();
};

/** The token is asked for at each request, so that one that was withdrawn stops working at once. */
export function requireToken(token: () => string): MiddlewareHandler {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return async (context, next) =>
    timingSafeEqual(digest(context.req.header("authorization") ?? ""), digest(`Bearer ${token()}`))
      ? next()
      : context.json({ error: "Open the whole address that `brood view` printed. It holds the token." }, 401);
}

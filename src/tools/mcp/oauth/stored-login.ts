import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { OAuthDiscoveryState } from "@modelcontextprotocol/client";
import * as z from "zod";
import { hashOf } from "../../../config/trust/review.js";

const loginSchema = z.object({
  client: z.looseObject({ client_id: z.string() }),
  tokens: z.looseObject({ access_token: z.string(), refresh_token: z.string().optional() }),
  /** Where the tokens came from. They are renewed only there, whatever the server says later. */
  discovery: z.custom<OAuthDiscoveryState>(
    (value) => z.object({ authorizationServerUrl: z.url() }).safeParse(value).success,
  ),
  resource: z.string().optional(),
});
export type Login = z.infer<typeof loginSchema>;

/** By address and not by name, so that no project can have a token sent elsewhere. The file's name marks it as a secret. */
export function loginPath(home: string, url: string): string {
  return join(home, "logins", hashOf(new URL(url).href).slice(0, 32), "credentials.json");
}

/** A damaged file is no login. */
export function readLogin(path: string): Login | undefined {
  try {
    return loginSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    return undefined;
  }
}

export async function saveLogin(path: string, login: Login): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, JSON.stringify(login), { mode: 0o600 });
}

export function removeLogin(path: string): void {
  rmSync(dirname(path), { recursive: true, force: true });
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { SERVED_MODELS, startFront, type WAYS } from "../support/providers/index.js";
import { scene } from "../support/scene.js";

export type Way = (typeof WAYS)["anthropic"];

export const PNG = Buffer.from("89504e470d0a1a0a0000000d4948445200000003000000020806000000", "hex");

/** A scene whose scripted server is reached through providers' own protocols. */
export async function providerScene(...[script, options]: Parameters<typeof scene>) {
  const base = await scene(script, { extraModels: SERVED_MODELS, ...options });
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    ...base,
    /** Starts a provider's server, and sets the variables that lead to it. */
    reach: async ({ protocol, env: variablesFor }: Way) => {
      const front = await startFront(protocol, base.server);
      onTestFinished(() => front.close());
      const env: Record<string, string> = variablesFor(front.url);
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
      return Object.assign(front, { env });
    },
    /** For the library, with keys and addresses left to the variables. */
    unkeyed: { ...base.options, apiKey: undefined, baseURL: undefined },
  };
}

export function everythingIn(folder: string): string {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8")).join("\n");
}

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { type LoadOptions, loadUserFiles } from "../../src/config/user-files.js";
import { tempFolder } from "../support/folders.js";

type Content = string | Uint8Array | object;

/** A home folder and a repository. Names starting with `~/` are in the first, and objects are written as JSON. */
export function userFiles(files: Record<string, Content> = {}) {
  const userHome = tempFolder();
  const cwd = tempFolder({ ".git/HEAD": "" });
  const home = join(userHome, ".brood");
  vi.stubEnv("HOME", userHome);
  onTestFinished(() => void vi.unstubAllEnvs());

  const pathOf = (name: string) => (name.startsWith("~/") ? join(userHome, name.slice(2)) : join(cwd, name));
  const write = (name: string, content: Content) => {
    mkdirSync(dirname(pathOf(name)), { recursive: true });
    const isJson = typeof content === "object" && !(content instanceof Uint8Array);
    writeFileSync(pathOf(name), isJson ? JSON.stringify(content, null, 2) : content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  if ("~/managed.json" in files) vi.stubEnv("BROOD_MANAGED_SETTINGS", pathOf("~/managed.json"));
  const load = (options: Partial<LoadOptions> = {}) =>
    loadUserFiles({ cwd, home, sources: ["user", "project", "local"], ...options });
  return { cwd, home, userHome, pathOf, write, load };
}

export function hook(command: string, event = "PreToolUse") {
  return { hooks: { [event]: [{ hooks: [{ type: "command", command }] }] } };
}

export function agent(name: string, fields = "") {
  return `---\nname: ${name}\ndescription: Does things.\n${fields}\n---\nBe brief.\n`;
}

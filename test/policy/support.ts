import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Policy } from "../../src/policy/access.js";
import { parseRules } from "../../src/policy/rules.js";
import { tempFolder } from "../support/folders.js";

type Overrides = Partial<Omit<Policy, "allow" | "deny">> & { allow?: string[]; deny?: string[] };

const TOOLS = ["Read", "Grep", "Glob", "Edit", "Write", "Bash", "Deploy"];

/** A project with secrets and links, beside a folder that is not part of it. */
export function project({ allow = [], deny = [], ...overrides }: Overrides = {}) {
  const root = tempFolder({
    "project/a.txt": "one\ntwo\n",
    "project/b.txt": "three\n",
    "project/.env": "TOKEN=dummy\n",
    "project/.env.example": "TOKEN=\n",
    "project/src/main.ts": "export {};\n",
    "project/certs/server.pem": "dummy\n",
    "project/bare/HEAD": "ref: refs/heads/main\n",
    "project-outside/notes.txt": "private\n",
    "saved/output.txt": "saved\n",
  });
  const [cwd, outside, saved] = [join(root, "project"), join(root, "project-outside"), join(root, "saved")];
  mkdirSync(join(cwd, ".git"));
  mkdirSync(join(cwd, "links"));
  symlinkSync(outside, join(cwd, "links/out"));
  symlinkSync("../.env", join(cwd, "links/innocent"));
  symlinkSync("../.git", join(cwd, "links/repository"));
  symlinkSync("../../project-outside/new.txt", join(cwd, "links/dangling"));
  symlinkSync("loop", join(cwd, "links/loop"));
  symlinkSync(join(cwd, "a.txt"), join(outside, "back"));
  const rules = (texts: string[], kind: "allow" | "deny") =>
    parseRules(
      texts.map((text) => ({ text, anchor: cwd, origin: kind })),
      kind,
      TOOLS,
    ).rules;
  const policy: Policy = {
    mode: "default",
    allow: rules(allow, "allow"),
    ask: [],
    deny: rules(deny, "deny"),
    sandbox: false,
    readOnly: false,
    cwd,
    addedDirs: [],
    savedDirs: [saved],
    ...overrides,
  };
  return { policy, cwd, outside, saved };
}

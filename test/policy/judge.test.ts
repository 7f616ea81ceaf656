import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { PERMISSION_MODES, type Policy } from "../../src/policy/access.js";
import { isDenied, judge } from "../../src/policy/judge.js";
import { isSecretPath } from "../../src/policy/secrets.js";
import { project } from "./support.js";

const read = (path: string, policy: Policy) => judge("Read", { kind: "read", path: `${policy.cwd}/${path}` }, policy);
const write = (path: string, policy: Policy) =>
  judge("Write", { kind: "write", path: `${policy.cwd}/${path}` }, policy);
const ALLOWED = { allowed: true };
const refused = (flag: string | null) => ({ allowed: false, flag });

describe("reading", () => {
  it.each([".", "a.txt", "not/yet/there", ".env.example", ".git/HEAD", "../saved/output.txt"])(
    "allows %s",
    async (path) => {
      expect(await read(path, project().policy)).toEqual(ALLOWED);
    },
  );

  it.each(["../project-outside/notes.txt", "links/out/notes.txt", "links/dangling", "links/out/../project-outside"])(
    "refuses %s until its folder is added",
    async (path) => {
      const { policy, outside } = project();
      expect(await read(path, policy)).toMatchObject(refused(`--add-dir ${outside}`));
      expect(await read(path, { ...policy, addedDirs: [outside] })).toEqual(ALLOWED);
    },
  );

  it.each([".env", "links/innocent", "certs/server.pem"])(
    "refuses the secret %s until Read is allowed",
    async (path) => {
      expect(await read(path, project().policy)).toMatchObject(refused(expect.stringMatching(/^--allow '?Read/)));
      expect(await read(path, project({ allow: ["Read"] }).policy)).toEqual(ALLOWED);
    },
  );

  it.each(["links/loop", "nul\0byte"])("refuses %j, which cannot be checked", async (path) => {
    expect(await read(path, project().policy)).toMatchObject(refused(null));
  });
});

describe("writing", () => {
  it("needs acceptEdits", async () => {
    expect(await write("new/file", project().policy)).toMatchObject(refused("--permission-mode acceptEdits"));
    expect(await write("new/file", project({ mode: "acceptEdits" }).policy)).toEqual(ALLOWED);
  });

  it.each([
    ".git/hooks/pre-commit",
    ".GIT/config",
    "vendor/lib/.git/config",
    "links/repository/config",
    ".brood/settings.json",
    ".Claude/agents/a.md",
    ".mcp.json",
    ".env",
    "links/dangling",
    "links/out/new/file",
    "../saved/output.txt",
  ])("refuses %s even under acceptEdits", async (path) => {
    expect((await write(path, project({ mode: "acceptEdits" }).policy)).allowed).toBe(false);
  });

  it("allows a working folder that itself lies among brood's files", async () => {
    const { policy, saved } = project({ mode: "acceptEdits" });
    expect(await write(".gitignore", { ...policy, cwd: join(saved, ".brood/copy") })).toEqual(ALLOWED);
  });
});

describe("rules and modes", () => {
  it.each(PERMISSION_MODES)("lets deny beat allow in %s mode", async (mode) => {
    expect(await read("a.txt", project({ mode, allow: ["Read"], deny: ["Read"] }).policy)).toMatchObject(refused(null));
  });

  it("extends a rule to the tools that do the same", () => {
    const deniedBy = (rule: string) =>
      ["Read", "Grep", "Glob", "Edit", "Write"].filter((tool) => isDenied(tool, project({ deny: [rule] }).policy));
    expect(deniedBy("Read")).toEqual(["Read", "Grep", "Glob"]);
    expect(deniedBy("Grep")).toEqual(["Grep"]);
    expect(deniedBy("Edit")).toEqual(["Edit", "Write"]);
    expect(deniedBy("Write")).toEqual(["Edit", "Write"]);
  });

  it("asks nothing under bypassPermissions", async () => {
    const { policy } = project({ mode: "bypassPermissions" });
    expect(await read(".env", policy)).toEqual(ALLOWED);
    expect(await write("links/out/new", policy)).toEqual(ALLOWED);
    expect(await judge("Bash", { kind: "shell", command: "make" }, policy)).toEqual(ALLOWED);
  });

  it.each<[Partial<Policy>, string | null]>([
    [{ mode: "plan" }, "--permission-mode default"],
    [{ mode: "bypassPermissions", readOnly: true }, null],
  ])("permits no change under %j, whatever is allowed", async (overrides, flag) => {
    const { policy } = project({ ...overrides, allow: ["Write", "Bash", "Deploy"] });
    expect(await write("a.txt", policy)).toMatchObject(refused(flag));
    expect(await judge("Bash", { kind: "shell", command: "echo > a.txt" }, policy)).toMatchObject(refused(flag));
    expect(await judge("Bash", { kind: "shell", command: "make" }, policy)).toMatchObject(refused(flag));
    expect(await judge("Deploy", { kind: "custom", readOnly: false }, policy)).toMatchObject(refused(flag));
    expect(await judge("Lookup", { kind: "custom", readOnly: true }, policy)).toEqual(ALLOWED);
    expect(await judge("Bash", { kind: "shell", command: "grep -r x ." }, policy)).toEqual(ALLOWED);
  });

  it("allows a custom tool unless it is denied", async () => {
    const access = { kind: "custom", readOnly: false } as const;
    expect(await judge("Deploy", access, project().policy)).toEqual(ALLOWED);
    expect(await judge("Deploy", access, project({ deny: ["Deploy"] }).policy)).toMatchObject(refused(null));
  });
});

it("tells files of secrets by name", () => {
  const secrets = [".env", "a/.ENV.local", "prod.env", ".npmrc", "id_ed25519", "tls.key", "/home/u/.aws/credentials"];
  const others = [".env.example", ".env.local.sample", "credentials.ts", "src/env.ts", "id_rsa.pub", ".env/bin/python"];
  expect([...secrets, ...others].filter(isSecretPath)).toEqual(secrets);
});

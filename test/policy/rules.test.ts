import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { UsageError } from "../../src/base/errors.js";
import type { Access, Policy, RuleKind, Verdict } from "../../src/policy/access.js";
import { describeDenials } from "../../src/policy/describe.js";
import { isDenied, judge, matchesRule } from "../../src/policy/judge.js";
import { parseRules } from "../../src/policy/rules.js";
import { tempFolder } from "../support/folders.js";
import { outcomeOf, type PolicyOptions, policyIn } from "../support/tool-context.js";

const parse = (text: string, kind: RuleKind) =>
  parseRules([{ text, anchor: "/project", origin: "settings.json:3" }], kind, [
    "Read",
    "Edit",
    "Write",
    "Bash",
    "WebFetch",
  ]);
const read = (policy: Policy, path: string) => judge("Read", { kind: "read", path: resolve(policy.cwd, path) }, policy);
const write = (policy: Policy, path: string) =>
  judge("Write", { kind: "write", path: resolve(policy.cwd, path) }, policy);
const shell = (policy: Policy, command: string) => judge("Bash", { kind: "shell", command }, policy);
const grantsOf = (verdict: Verdict) => (verdict.allowed ? undefined : verdict.question?.grants);
const MCP: Access = { kind: "custom", readOnly: false, asks: true };

describe("reading rules", () => {
  it("takes several rules from one text, in any letter case", () => {
    const { rules } = parse("bash(git diff a,b),EDIT  read", "allow");
    expect(rules.map(({ text }) => text)).toEqual(["bash(git diff a,b)", "EDIT", "read"]);
  });

  it.each([
    "Bash(rm *",
    "Bash()",
    "Bsah(rm *)",
    "Bash (rm *)",
    "WebFetch(x.com)",
    "Bash(command:rm *)",
    "mcp__s__t(x)",
  ])("refuses to skip the guard %s, and lists it as an allow rule", (text) => {
    expect(() => parse(text, "deny")).toThrow(UsageError);
    expect(() => parse(text, "ask")).toThrow(/settings\.json:3/);
    expect(parse(text, "allow")).toEqual({ rules: [], unsupported: [expect.stringContaining("settings.json:3")] });
  });

  it.each(["*", "mcp__*", "Bash(timeout:5)", "Write(src/**)"])("does not let %s allow anything", (text) => {
    expect(parse(text, "allow").rules).toEqual([]);
    expect(parse(text, "deny").rules).not.toEqual([]);
  });

  it("lists a rule for a tool that only Claude Code has", () => {
    expect(parse("NotebookEdit", "deny").unsupported).toEqual([expect.stringContaining("has no NotebookEdit tool")]);
  });
});

describe("path rules", () => {
  it.each([
    ["Read(notes.txt)", "a/b/notes.txt", "denied"],
    ["Read(./notes.txt)", "NOTES.txt", "denied"],
    ["Read(/notes.txt)", "a/notes.txt", "allowed"],
    ["Read(/a/*.txt)", "a/notes.txt", "denied"],
    ["Read(b/**)", "a/b/notes.txt", "denied"],
    ["Read(b/**)", "a/b", "denied"],
    ["Read(b/)", "a/b/notes.txt", "denied"],
    ["Read(b/**)", ".", "allowed"],
    ["Read(#x)", "#x", "denied"],
    ["Read(../other/**)", "../other/x", "denied"],
    ["Read(//nowhere/**)", "/nowhere/x", "denied"],
    ["Read(~/no-such/*)", join(homedir(), "no-such/x"), "denied"],
  ])("under bypassPermissions, denying %s leaves %s %s", async (rule, path, outcome) => {
    const policy = policyIn(tempFolder({ "a/b/notes.txt": "" }), { mode: "bypassPermissions", deny: [rule] });
    expect(outcomeOf(await read(policy, path))).toBe(outcome);
    expect(outcomeOf(await write(policy, path))).toBe(outcome);
  });

  it("puts deny before ask before allow", async () => {
    const policy = policyIn(tempFolder(), { allow: ["Edit(src/**)"], ask: ["Edit(*.sql)"], deny: ["Edit(gen/**)"] });
    const verdicts = await Promise.all(
      ["src/a.ts", "src/a.sql", "src/gen/a.sql", "x/src/a.ts"].map((path) => write(policy, path)),
    );
    expect(verdicts.map(outcomeOf)).toEqual(["allowed", "asks", "denied", "asks"]);
  });

  it("needs link and target for allowing, and either for denying", async () => {
    const cwd = tempFolder({ "src/a": "", "vault/key": "" });
    symlinkSync("../vault/key", join(cwd, "src/link"));
    symlinkSync("vault", join(cwd, "door"));
    expect(outcomeOf(await write(policyIn(cwd, { allow: ["Edit(src/**)"] }), "src/link"))).toBe("asks");
    for (const rule of ["Read(src/**)", "Read(vault/**)", "Read(/door/**)"]) {
      expect(outcomeOf(await read(policyIn(cwd, { deny: [rule] }), "src/link"))).toBe("denied");
    }
  });

  it("opens a secret or protected file only to a rule that is meant for it", async () => {
    const cwd = tempFolder();
    for (const path of [".env", ".claude/settings.json"]) {
      const verdict = await write(policyIn(cwd, { allow: ["Edit(**)"] }), path);
      expect(verdict).toMatchObject({ flag: `--allow 'Edit(./${path})'`, question: { grants: [`Edit(./${path})`] } });
      expect(outcomeOf(await write(policyIn(cwd, { allow: grantsOf(verdict) }), path))).toBe("allowed");
    }
  });

  it("grants a folder outside for reading, but not its secrets", async () => {
    const outside = tempFolder();
    const policy = policyIn(tempFolder());
    expect(grantsOf(await read(policy, join(outside, "a")))).toEqual([`Read(/${outside}/**)`]);
    expect(grantsOf(await read(policy, join(outside, ".env")))).toEqual([`Read(/${outside}/.env)`]);
    expect(grantsOf(await write(policy, "a"))).toEqual(["Edit"]);
  });
});

describe("other tools", () => {
  const fetches = async (url: string, isPrivate: boolean, options: PolicyOptions) =>
    judge("WebFetch", { kind: "fetch", url, isPrivate }, policyIn("/project", options));

  it("matches hosts, and subdomains only by a wildcard", async () => {
    const allow = ["WebFetch(domain:*.X.test)", "WebFetch(domain:y.test)"];
    const urls = [
      "https://a.x.test/",
      "https://x.test/",
      "https://Y.test./p",
      "https://y.test.z.test/",
      "https://y.test@z.test",
    ];
    const verdicts = await Promise.all(urls.map((url) => fetches(url, false, { allow })));
    expect(verdicts.map(outcomeOf)).toEqual(["allowed", "asks", "allowed", "asks", "asks"]);
  });

  it("reaches a private address only by a rule that names its host", async () => {
    const url = "http://a.x.test/";
    const wide = await fetches(url, true, {
      mode: "bypassPermissions",
      allow: ["WebFetch", "WebFetch(domain:*.x.test)"],
    });
    expect(outcomeOf(wide)).toBe("asks");
    expect(grantsOf(wide)).not.toEqual(grantsOf(await fetches(url, false, {})));
    expect(outcomeOf(await fetches(url, true, { allow: ["WebFetch(domain:a.x.test)"] }))).toBe("allowed");
  });

  it("matches MCP servers and tools", async () => {
    const policy = policyIn("/project", { allow: ["mcp__a", "mcp__b__get"], deny: ["mcp__*__drop*"] });
    const names = ["mcp__a__x", "mcp__ab__x", "mcp__b__get", "mcp__b__put", "mcp__a__drop_all"];
    const verdicts = await Promise.all(names.map((name) => judge(name, MCP, policy)));
    expect(verdicts.map(outcomeOf)).toEqual(["allowed", "asks", "allowed", "asks", "denied"]);
    expect(isDenied("mcp__a__drop_all", policy)).toBe(true);
  });

  it("matches agent types and inputs, without hiding the tool", async () => {
    const policy = policyIn("/project", { deny: ["Agent(Explore)", "Task(model:op*)"] });
    const start = async (type: string, input: object) =>
      outcomeOf(await judge("Task", { kind: "agent", type }, policy, input));
    expect([await start("explore", {}), await start("x", { model: "opus" }), await start("x", {})]).toEqual([
      "denied",
      "denied",
      "allowed",
    ]);
    expect(isDenied("Task", policy)).toBe(false);
  });
});

describe("questions", () => {
  it.each<PolicyOptions>([
    { mode: "plan" },
    { mode: "dontAsk" },
    { readOnly: true },
    { mode: "dontAsk", ask: ["Edit"] },
  ])("has none under %o", async (options) => {
    expect(outcomeOf(await write(policyIn(tempFolder(), options), "a"))).toBe("denied");
  });

  it("lets a hook waive an ordinary question and force one, but not overrule a rule", async () => {
    const hooked = (decision: "allow" | "ask", options: PolicyOptions) =>
      judge("mcp__s__t", MCP, policyIn("/project", options), {}, decision);
    expect(outcomeOf(await hooked("allow", {}))).toBe("allowed");
    expect(outcomeOf(await hooked("allow", { deny: ["mcp__s"] }))).toBe("denied");
    expect(outcomeOf(await hooked("allow", { mode: "plan" }))).toBe("denied");
    expect(grantsOf(await hooked("allow", { ask: ["mcp__s"] }))).toEqual(["mcp__s__t despite the ask rule mcp__s"]);
    expect(grantsOf(await hooked("ask", { allow: ["mcp__s"] }))).toEqual([]);
  });

  it("matches a hook's condition as a deny rule", async () => {
    const matches = (rule: string, command: string) =>
      matchesRule(rule, "Bash", { kind: "shell", command }, { command }, policyIn("/project"));
    expect(await matches("Bash(git push *)", "ls && git push")).toBe(true);
    expect(await matches("Bash(git push *)", "git status")).toBe(false);
    expect(await matches("WebFetch(domain:x.test)", "ls")).toBe(false);
    await expect(matches("Bash(git", "ls")).rejects.toThrow(/cannot be understood/);
  });

  it("describes what is denied in step with the rules", () => {
    const policy = policyIn("/project", {
      allow: ["Bash(npm test *)", "Edit", "Read", "WebFetch"],
      deny: ["WebSearch", "Read(.env)"],
    });
    expect(describeDenials(policy)).toEqual([
      "shell commands that are not plainly read-only, but for plain edits such as sed -i, mv and rm, Bash(npm test *)",
      "every call of WebSearch",
      "calls that match Read(.env)",
    ]);
  });
});

describe("an agent in a copy", () => {
  function inCopy(options: PolicyOptions) {
    const top = tempFolder({ "main/src/a": "", "copies/1/src/a": "", "copies/2/src/a": "" });
    const [mainRoot, root] = [join(top, "main"), join(top, "copies/1")];
    return { top, root, mainRoot, policy: { ...policyIn(mainRoot, options), cwd: root, copy: { root, mainRoot } } };
  }

  it("is pointed from the user's checkout and from a sibling to its own copy, in every mode", async () => {
    const { top, root, mainRoot, policy } = inCopy({ mode: "bypassPermissions" });
    const verdicts = await Promise.all([
      write(policy, `${mainRoot}/src/a`),
      read(policy, `${mainRoot}/src/a`),
      write(policy, "../2/src/a"),
      shell(policy, `echo x > ${mainRoot}/src/a`),
      shell(policy, "sed -i s/a/b/ ../2/src/a"),
      shell(policy, `python3 -c "open('${top}/main/src/a', 'w')"`),
    ]);
    for (const verdict of verdicts) {
      expect(verdict).toEqual({ allowed: false, flag: null, reason: expect.stringContaining(`use ${root}/src/a`) });
    }
    expect(outcomeOf(await shell(policy, `cd ${mainRoot} && npm test`))).toBe("denied");
    expect(outcomeOf(await shell(policy, `cd ${root}/src && node ${root}/src/a > ../out`))).toBe("allowed");
  });

  it("is bound by the rules written for the user's repository", async () => {
    const { policy } = inCopy({ allow: ["Edit(/src/**)"], deny: ["Edit(/src/gen/**)"] });
    expect(outcomeOf(await write(policy, "src/a"))).toBe("allowed");
    expect(outcomeOf(await write(policy, "src/gen/a"))).toBe("denied");
    expect(grantsOf(await write(policy, ".env"))).toEqual(["Edit(./.env)"]);
  });
});

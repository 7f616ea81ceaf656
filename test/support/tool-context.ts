import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Policy, Verdict } from "../../src/policy/access.js";
import { parseRules } from "../../src/policy/rules.js";
import { ProcessScope } from "../../src/process/scope.js";
import { BUILTIN_TOOLS } from "../../src/tools/builtin.js";
import type { LockHost, Resource, ToolContext } from "../../src/tools/tool.js";
import { tempFolder } from "./folders.js";

/** Locks that are granted in the order asked. Give several contexts the same one to make them one run's agents. */
export function lockHost(): LockHost {
  const waiting = new Map<Resource, (() => void)[]>();
  return {
    async lock(resource) {
      const queue = waiting.get(resource);
      if (queue) await new Promise<void>((resolve) => queue.push(resolve));
      else waiting.set(resource, []);
    },
    watch: () => Promise.resolve(undefined),
    unwatch: () => Promise.reject(new Error("Nothing is watched.")),
    unlock(resource) {
      const next = waiting.get(resource)?.shift();
      if (next) next();
      else waiting.delete(resource);
    },
  };
}

export type PolicyOptions = Partial<
  Omit<Policy, "allow" | "ask" | "deny"> & Record<"allow" | "ask" | "deny", string[]>
>;

/** The default policy in `cwd`, with rules given as text and anchored there. */
export function policyIn(cwd: string, options: PolicyOptions = {}): Policy {
  const rulesOf = (kind: "allow" | "ask" | "deny"): Policy["allow"] => {
    const sources = (options[kind] ?? []).map((text) => ({ text, anchor: cwd, origin: `--${kind}` }));
    return parseRules(sources, kind, [...BUILTIN_TOOLS.keys()]).rules;
  };
  const rules = { allow: rulesOf("allow"), ask: rulesOf("ask"), deny: rulesOf("deny") };
  return { mode: "default", readOnly: false, cwd, addedDirs: [], savedDirs: [], sandbox: false, ...options, ...rules };
}

export function outcomeOf(verdict: Verdict): "allowed" | "asks" | "denied" {
  if (verdict.allowed) return "allowed";
  return verdict.question ? "asks" : "denied";
}

/** The context of one tool call in `cwd`. Call it inside a test: its processes end when the test does. */
export function toolContext(cwd: string, overrides: Partial<ToolContext> = {}): ToolContext {
  const saved = tempFolder();
  const processes = new ProcessScope();
  onTestFinished(() => processes.close());
  return {
    host: lockHost(),
    policy: policyIn(cwd, { savedDirs: [saved] }),
    signal: new AbortController().signal,
    processes,
    env: { PATH: process.env.PATH ?? "", HOME: process.env.HOME ?? "" },
    seen: new Map(),
    maxBytes: 75_000,
    outputPath: join(saved, "output.txt"),
    callKey: "call-1",
    toolUseId: "toolu_1",
    require: () => Promise.resolve(),
    consult: () => Promise.reject(new Error("This test has no model.")),
    ...overrides,
  };
}

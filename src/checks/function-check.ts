import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { codeOf } from "../base/errors.js";
import { isRecord } from "../base/records.js";
import { oneLine } from "../base/text.js";
import type { Check, CheckFunction } from "./check.js";
import type { CheckContext, Judgement } from "./judgement.js";
import { awaitWithin, callWithin } from "../base/time-limit.js";

/** A hash of a module's content, or why it cannot be read. */
export function moduleVersion(path: string): string {
  try {
    return createHash("sha256").update(readFileSync(path)).digest("hex").slice(0, 16);
  } catch (error) {
    return codeOf(error) ?? "unreadable";
  }
}

async function importCheck(path: string, exportName: string): Promise<CheckFunction> {
  // Node keeps a module for ever by its URL, and one process may score again after an edit.
  const exported: Record<string, unknown> = await import(`${pathToFileURL(path).href}?v=${moduleVersion(path)}`);
  // The exports of a CommonJS module may be found only on its default.
  const run = exported[exportName] ?? (isRecord(exported.default) ? exported.default[exportName] : undefined);
  if (typeof run !== "function") throw new Error(`${path} exports no function named ${exportName}.`);
  return run as CheckFunction;
}

export function readVerdict(verdict: unknown): Judgement {
  if (typeof verdict === "boolean") return { pass: verdict, output: `It returned ${verdict}.` };
  if (!isRecord(verdict) || typeof verdict.pass !== "boolean")
    throw new Error(`It returned ${oneLine(inspect(verdict), 120)}, not true, false or { pass, reason }.`);
  const { pass, reason } = verdict;
  return typeof reason === "string" && reason ? { pass, output: reason } : readVerdict(pass);
}

export function judgeFunction(
  check: Extract<Check, { kind: "function" | "module" }>,
  { answer, workspace, caseId, variant, vars, signal: outer }: CheckContext,
): Promise<Judgement> {
  return awaitWithin(check.timeoutMs, outer, async (signal) => {
    const run = check.kind === "function" ? check.run : await importCheck(check.path, check.exportName);
    const input = { answer, workspace, caseId, variant, vars: { ...vars }, signal };
    return readVerdict(await callWithin(check.timeoutMs, () => run(input)));
  });
}

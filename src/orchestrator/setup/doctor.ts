import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { parseOptions } from "../../config/options.js";
import { BUILTIN_TYPES } from "../../config/agent-types.js";
import { TEXT_CALL_REMEDY } from "../../model/refusals.js";
import type { ModelInfo } from "../../model/catalog.js";
import { redactKeys } from "../../model/connection.js";
import type { Connection } from "../../model/provider.js";
import { clientFor, providerOf } from "../../model/providers.js";
import { checkSandbox } from "../../policy/sandbox.js";
import { inspect, planAsTrusted } from "./inspect.js";
import { BUILTIN_TOOLS } from "../../tools/builtin.js";
import { type Probe, probe } from "./probe.js";
import { checkFits } from "./prompt-size.js";
import { RunHooks } from "./run-hooks.js";
import { policyOf, type Session } from "./session.js";
import { Models } from "./models.js";
import type { Plan } from "./plan.js";
import { type CommonOptions, optionsSchema } from "./run-options.js";
import { openBudgets } from "./budgets.js";

export interface Check {
  name: "settings" | "key" | "models" | "quota" | "tools" | "git" | "sandbox" | "queue";
  /** Only what runs with these options need can have `failed`. */
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
}

export interface Diagnosis {
  ok: boolean;
  checks: Check[];
  /** Of the requests that were paid for; null if that is not known. */
  cost_usd: number | null;
}

type Finding = Omit<Check, "name">;

/** A refusal is a finding here, and not the end. */
async function attempt(test: () => Promise<Finding>, isNeeded = true): Promise<Finding> {
  try {
    return await test();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { status: isNeeded ? "failed" : "warning", detail: error.message };
  }
}

function passed(detail: string, warnings: readonly string[] = []): Finding {
  return { status: warnings.length > 0 ? "warning" : "ok", detail: [detail, ...warnings].join("\n") };
}

async function checkSettings(options: CommonOptions): Promise<Finding> {
  const { awaiting_trust, unsupported, warnings } = await inspect(options);
  const notes = [
    awaiting_trust.length > 0 && `${plural(awaiting_trust.length, "thing awaits", "things await")} \`brood trust\`.`,
    unsupported.length > 0 &&
      `${plural(unsupported.length, "field is", "fields are")} not supported; see \`brood config\`.`,
  ];
  return passed("They can be read.", [...notes.filter((note) => note !== false), ...warnings]);
}

async function checkKey(models: Models): Promise<Finding> {
  for (const model of models.configured) {
    const { fault, message } = (await models.lookUp(model)) ?? {};
    if (!fault || fault === "unknown_model") continue;
    const { keyVariable, addressVariable } = providerOf(model);
    if (fault === "bad_key") return { status: "failed", detail: `It was refused (${message}). Check ${keyVariable}.` };
    if (fault === "connection")
      return { status: "failed", detail: `${message}. Check ${addressVariable}, your network and your proxy.` };
  }
  const uses = Object.values(models.connections).map(({ baseURL }) => new URL(baseURL).origin);
  return passed(`It is set, and not refused by ${[...new Set(uses)].join(" or ")}.`);
}

/** Enough of a session to build the parent's prompt, with no MCP server started. */
function bareSession(plan: Plan, models: Models): Session {
  const policy = policyOf(plan);
  const builtinTools = plan.settings.builtinTools ?? [...BUILTIN_TOOLS.keys()];
  const agentTypes = new Map(Object.entries(BUILTIN_TYPES));
  const hooks = new RunHooks(plan.hooks, policy, {}, plan.files.projectDir);
  return { plan, models, env: {}, policy, hostedTools: new Map(), builtinTools, agentTypes, hooks, queue: undefined };
}

async function checkModels(plan: Plan, models: Models): Promise<Finding> {
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  await models.check(warn);
  openBudgets([{ plan, models }], warn);
  checkFits(bareSession(plan, models), "");
  return passed(models.configured.join(", "), warnings);
}

const SEVERITY: Check["status"][] = ["failed", "warning", "ok", "skipped"];
const SKIPPED: Finding = { status: "skipped", detail: "It needs the check above to pass." };

/** The findings of several models as one, the worst first. */
function together(findings: readonly Finding[]): Finding {
  const sorted = findings.toSorted((a, b) => SEVERITY.indexOf(a.status) - SEVERITY.indexOf(b.status));
  return sorted[0] ? { status: sorted[0].status, detail: sorted.map(({ detail }) => detail).join("\n") } : SKIPPED;
}

function quotaFinding(id: string, { fault, call }: Probe): Finding {
  if (!fault) return passed(`${id} answered.`);
  const request = call ? `A request to ${id} with the result of its call` : `A request to ${id}`;
  return {
    status: fault.fault === "rate_limit" ? "warning" : "failed",
    detail: `${request} failed: ${fault.message}`,
  };
}

function toolFindings(id: string, { call, said }: Probe, { dropsTools }: ModelInfo): Finding[] {
  if (!call) return [];
  if (call === "made") return [passed(`${id} called a tool.`)];
  if (call === "as_text") return [{ status: "failed", detail: `${id} wrote its call as text.\n${TEXT_CALL_REMEDY}` }];
  const words = said ? `It said: ${said}` : "The server passed on no words either.";
  const detail = `${id} was asked to read a file, and made no call. ${said === undefined ? "It rambled, and was stopped." : words}\n${TEXT_CALL_REMEDY}`;
  return [{ status: dropsTools ? "failed" : "warning", detail }];
}

/** One model at a time, since a small server may hold only one. */
async function probeAll(
  { models: roles, settings }: Plan,
  models: Models,
  signal: AbortSignal,
): Promise<{ quota: Finding; tools: Finding; usd: number | null }> {
  const quota: Finding[] = [];
  const tools: Finding[] = [];
  let usd: number | null = 0;
  for (const id of models.configured) {
    const usesTools = id !== roles.small || id === roles.parent || id === roles.child;
    const client = await clientFor(models.connectionOf(id) as Connection);
    const found = await probe(client, models.info(id), { usesTools, settings, signal });
    quota.push(quotaFinding(id, found));
    tools.push(...toolFindings(id, found, models.info(id)));
    usd = usd === null || found.usd === null ? null : usd + found.usd;
  }
  const { status, detail } = together(quota);
  const cost = usd === null ? "The cost is not known." : `It cost $${usd.toFixed(6)}.`;
  const said = status === "ok" ? `Every model answered a real request. ${cost}` : `${detail}\n${cost}`;
  return { quota: { status, detail: redactKeys(said, models.connections) }, tools: together(tools), usd };
}

async function checkApi(plan: Plan, signal: AbortSignal): Promise<{ checks: Check[]; usd: number | null }> {
  let models: Models | undefined;
  const key = await attempt(() => checkKey((models = new Models(plan, signal))));
  const usable = key.status === "failed" ? undefined : models;
  const found = usable ? await attempt(() => checkModels(plan, usable)) : SKIPPED;
  const { quota, tools, usd } =
    usable && found.status !== "failed"
      ? await probeAll(plan, usable, signal)
      : { quota: SKIPPED, tools: SKIPPED, usd: 0 };
  const checks: Check[] = [
    { name: "key", ...key },
    { name: "models", ...found },
    { name: "quota", ...quota },
    { name: "tools", ...tools },
  ];
  return { checks, usd };
}

async function checkMachine({ settings, isolates }: Plan): Promise<Check[]> {
  const git = await attempt(async () => {
    await (await import("../../workspace/isolation.js")).checkRepository(settings.cwd, settings.branch);
    return passed("--isolation worktree can work here.");
  }, isolates);
  const sandbox = await attempt(() => checkSandbox().then(() => passed("--sandbox can work here.")), settings.sandbox);
  return [
    { name: "git", ...git },
    { name: "sandbox", ...sandbox },
  ];
}

async function checkQueue(address: string, { settings }: Plan): Promise<Finding> {
  const { QueueServer } = await import("../../worker/queue/server.js");
  const { readStatuses } = await import("../../worker/queue/roster.js");
  const server = await QueueServer.connect(address, settings.queueLease, () => undefined);
  const workers = await readStatuses(server).finally(() => server.close());
  const detail = `${server.address} has ${plural(workers.length, "worker")}.`;
  return workers.length > 0 ? passed(detail) : { status: "warning", detail: `${detail} A run would wait for one.` };
}

/** Checks what a run with these options needs. It makes up to two small paid requests to each model, and starts no hook or server. */
export async function doctor(options: CommonOptions = {}): Promise<Diagnosis> {
  const { signal = new AbortController().signal } = parseOptions(optionsSchema, options);
  const settings = await attempt(() => checkSettings(options));
  // Broken files need not hide what else is wrong.
  const { plan } = await planAsTrusted(settings.status === "failed" ? { ...options, settingSources: [] } : options);
  const [api, machine] = await Promise.all([checkApi(plan, signal), checkMachine(plan)]);
  const checks: Check[] = [{ name: "settings", ...settings }, ...api.checks, ...machine];
  const { queueUrl } = plan;
  if (queueUrl) checks.push({ name: "queue", ...(await attempt(() => checkQueue(queueUrl, plan))) });
  return { ok: checks.every(({ status }) => status !== "failed"), checks, cost_usd: api.usd };
}

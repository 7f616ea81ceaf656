import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { parseOptions } from "../../config/options.js";
import { costOf } from "../../model/catalog.js";
import { redactKeys } from "../../model/connection.js";
import type { Connection } from "../../model/provider.js";
import { clientFor, providerOf } from "../../model/providers.js";
import { checkSandbox } from "../../policy/sandbox.js";
import { text } from "../../transcript/content.js";
import { makeEntry } from "../../transcript/entry.js";
import { inspect, planAsTrusted } from "./inspect.js";
import { Models } from "./models.js";
import type { Plan } from "./plan.js";
import { type CommonOptions, optionsSchema } from "./run-options.js";
import { openBudgets } from "./budgets.js";

const PROBE = { prompt: "Say OK.", maxTokens: 16, stallMs: 30_000 };

export interface Check {
  name: "settings" | "key" | "models" | "quota" | "git" | "sandbox" | "queue";
  /** Only what runs with these options need can have `failed`. */
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
}

export interface Diagnosis {
  ok: boolean;
  checks: Check[];
  /** Of the request that proved the quota; null if the model has no known price. */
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
  return passed(`It is set, and not refused by ${uses.join(" or ")}.`);
}

async function checkModels(plan: Plan, models: Models): Promise<Finding> {
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  await models.check(warn);
  openBudgets([{ plan, models }], warn);
  return passed(models.configured.join(", "), warnings);
}

/** A key with no credit passes every free request, so only a paid one tells. */
async function checkQuota(models: Models, id: string, signal: AbortSignal): Promise<Finding & { usd?: number | null }> {
  const model = models.info(id);
  const entries = [makeEntry(0, "prompt", [text(PROBE.prompt)])];
  const client = await clientFor(models.connectionOf(id) as Connection);
  const reply = await client.send(
    {
      model,
      system: "Be brief.",
      tools: [],
      entries,
      maxTokens: PROBE.maxTokens,
      effort: "low",
      conversational: false,
    },
    { signal, stallMs: PROBE.stallMs, onStart: () => undefined, onDelta: undefined },
  );
  if ("fault" in reply) {
    const detail = `A request to ${id} failed: ${redactKeys(reply.message, models.connections)}`;
    return { status: reply.fault === "rate_limit" ? "warning" : "failed", detail };
  }
  const usd = costOf(model, reply.usage);
  const cost = usd === null ? "Its price is not known" : `It cost $${usd.toFixed(6)}`;
  return { ...passed(`One paid request to ${id} was answered. ${cost}.`), usd };
}

async function checkApi(plan: Plan, signal: AbortSignal): Promise<{ checks: Check[]; usd: number | null }> {
  let models: Models | undefined;
  const key = await attempt(() => checkKey((models = new Models(plan, signal))));
  const skipped: Finding = { status: "skipped", detail: "It needs the check above to pass." };
  const usable = key.status === "failed" ? undefined : models;
  const found = usable ? await attempt(() => checkModels(plan, usable)) : skipped;
  const { usd = 0, ...quota } =
    usable && found.status !== "failed" ? await checkQuota(usable, plan.models.small, signal) : { ...skipped, usd: 0 };
  const checks: Check[] = [
    { name: "key", ...key },
    { name: "models", ...found },
    { name: "quota", ...quota },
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

/** Checks what a run with these options needs. It makes one tiny paid request, and starts no hook or server. */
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

import { readdir, realpath, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { deleteTree } from "../base/delete-tree.js";
import { roomFor } from "../base/descriptors.js";
import { messageOf, UsageError } from "../base/errors.js";
import { Lock } from "../base/lock.js";
import { withTimeLimit } from "../base/time-limit.js";
import type { SettingsInput } from "../config/options.js";
import { resolveConnection } from "../model/connection.js";
import type { Connections } from "../model/provider.js";
import { clientFor, DEFAULT_PROVIDER, PROVIDERS, providerOf } from "../model/providers.js";
import type { Plan } from "../orchestrator/setup/plan.js";
import { environmentOf } from "../orchestrator/setup/session.js";
import type { Ceiling } from "../policy/access.js";
import { isRunLive, lockRun, type RunLock } from "../runs/run-lock.js";
import type { FolderOffer } from "../worker/queue/messages.js";
import { Programs } from "../workspace/programs.js";
import { checkGit } from "../workspace/repository.js";
import { makeWorkFolder } from "../workspace/work-area.js";
import { Allowance } from "./allowance.js";
import { ceilingOf, requireSandbox } from "./ceiling.js";
import { Health } from "./health.js";
import type { Log } from "./log.js";
import { Project } from "./project.js";

/** A store only grows, so one of this age is started afresh. */
const PROJECT_LIFE_MS = 30 * 86_400_000;

/** The worker's own keys. It needs one, and declines a job that needs another. */
async function connectionsOf({ inCode, models }: Plan, log: Log): Promise<Connections> {
  const connections: Connections = {};
  const problems: unknown[] = [];
  const ofChildren = providerOf(models.child);
  for (const provider of [ofChildren, ...PROVIDERS]) {
    const given = inCode.providers[provider.name];
    // A cloud's credentials may be on a machine for another purpose, and some servers need none.
    const isOffered =
      [ofChildren, DEFAULT_PROVIDER].includes(provider) ||
      given ||
      process.env[provider.keyVariable] ||
      process.env[provider.addressVariable];
    if (!isOffered || provider.staysOnMainThread) continue;
    try {
      connections[provider.name] = resolveConnection(provider, given ?? (provider === DEFAULT_PROVIDER ? inCode : {}));
    } catch (error) {
      problems.push(error);
    }
  }
  if (Object.keys(connections).length === 0) throw problems[0];
  const connection = connections[ofChildren.name];
  const answer =
    connection &&
    (await withTimeLimit(10_000, async (signal) => (await clientFor(connection)).lookUp(models.child, signal)));
  if (!connection || !answer || !("fault" in answer)) return connections;
  const { keyVariable, addressVariable } = ofChildren;
  if (answer.fault === "bad_key")
    throw new UsageError(`The API refused the key (${answer.message}). Check ${keyVariable}.`);
  if (answer.fault === "connection") log("warning", `${answer.message}. Check ${addressVariable} and your proxy.`);
  return connections;
}

/** The first folder that no other worker holds, so that a restart finds what the last one kept. */
async function claimFolder(home: string): Promise<{ dir: string; number: number; lock: RunLock }> {
  for (let number = 1; ; number++) {
    let dir: string;
    try {
      dir = makeWorkFolder(home, "workers", String(number));
    } catch (error) {
      throw new UsageError(`Could not make a folder for the worker: ${messageOf(error)}. Set BROOD_HOME to another.`);
    }
    try {
      return { dir: await realpath(dir), number, lock: await lockRun(dir) };
    } catch (error) {
      if (!(await isRunLive(dir))) throw error;
    }
  }
}

/** What all the seats of a worker share. */
export class Machine {
  readonly ceiling: Ceiling;
  readonly env: Record<string, string>;
  readonly slots: Lock;
  readonly shells: Lock;
  readonly allowance: Allowance;
  readonly health: Health;
  /** Tells it from other workers with the same home. */
  readonly number: number;
  readonly seatsDir: string;
  readonly #projectsDir: string;
  readonly #lock: RunLock;
  readonly #programs: Programs;
  readonly #closing = new AbortController();
  readonly #projects = new Map<string, Promise<Project>>();

  private constructor(
    readonly plan: Plan,
    readonly connections: Connections,
    readonly log: Log,
    ceiling: Ceiling,
    { dir, number, lock }: Awaited<ReturnType<typeof claimFolder>>,
  ) {
    this.ceiling = ceiling;
    this.env = environmentOf(plan, connections);
    this.slots = new Lock(roomFor("agents", plan.settings.concurrency));
    this.shells = new Lock(plan.maxShells);
    this.allowance = new Allowance(plan.settings, connections);
    this.health = new Health(log);
    this.number = number;
    this.seatsDir = join(dir, "seats");
    this.#projectsDir = join(dir, "projects");
    this.#lock = lock;
    this.#programs = new Programs(this.env);
  }

  /** Throws a `UsageError` if the machine could serve no job. */
  static async open(plan: Plan, given: SettingsInput, log: Log): Promise<Machine> {
    const ceiling = ceilingOf(plan, given);
    if (ceiling.policy.sandbox) await requireSandbox();
    const connections = await connectionsOf(plan, log);
    const machine = new Machine(plan, connections, log, ceiling, await claimFolder(plan.home));
    await machine.#tidy().catch(async (error: unknown) => {
      await machine.close();
      throw error;
    });
    return machine;
  }

  /** Aborted when the worker ends. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  projectOf({ project: key, tree, root }: FolderOffer): Promise<Project> {
    const format = tree.length === 64 ? "sha256" : "sha1";
    const project =
      this.#projects.get(key) ?? Project.open(this.#programs, join(this.#projectsDir, key), format, basename(root));
    this.#projects.set(key, project);
    project.catch(() => this.#projects.delete(key));
    return project;
  }

  abortSetups(): void {
    this.#closing.abort(new Error("The worker is ending."));
  }

  async close(): Promise<void> {
    await this.#programs.close();
    this.#lock.release();
  }

  async #tidy(): Promise<void> {
    await checkGit(this.#programs, "/");
    await deleteTree(this.seatsDir);
    for (const key of await readdir(this.#projectsDir).catch(() => [])) {
      const dir = join(this.#projectsDir, key);
      const madeAt = (await stat(join(dir, ".git", "HEAD")).catch(() => undefined))?.mtimeMs ?? 0;
      if (Date.now() - madeAt > PROJECT_LIFE_MS) await deleteTree(dir);
    }
  }
}

import type { CommandOptions, FromScript, ToScript } from "./messages.js";

type Stage = (previous: unknown, item: unknown, index: number) => unknown;

/** What a script can call. */
export interface Calls {
  agent(prompt: unknown, options?: Record<string, unknown> | null): Promise<unknown>;
  parallel(functions: unknown): Promise<unknown[]>;
  pipeline(items: unknown, ...stages: unknown[]): Promise<unknown[]>;
  phase(title: unknown): void;
  log(...words: unknown[]): void;
  sh(command: unknown, options?: CommandOptions): Promise<unknown>;
  read(path: unknown): Promise<unknown>;
  glob(pattern: unknown): Promise<unknown>;
  workflow(target: unknown, args?: unknown): Promise<unknown>;
  setTimeout(callback: (...args: unknown[]) => void, ms?: number, ...args: unknown[]): number;
  clearTimeout(id: number): void;
  budget: { readonly total: number | null; spent(): number; remaining(): number };
  args: unknown;
  verify: string | null;
}

export interface Dialect {
  /** Takes a `ToScript` as JSON. */
  receive(input: string): void;
  hasOpenCalls(): boolean;
}

/**
 * The script's side of a workflow. `send` gets each `FromScript` as JSON. The sandbox runs this function from its
 * source text, so it may use nothing from outside itself.
 */
export function createDialect(send: (message: string) => void, body: (calls: Calls) => unknown): Dialect {
  const MAX_ITEMS = 100_000;
  const open = new Map<number, { resolve(value: unknown): void; reject(error: Error): void; error: Error }>();
  let lastId = 0;
  let currentPhase: string | undefined;
  let isNested = false;
  let [total, spent]: [number | null, number] = [null, 0];

  // JSON would turn these into {} in silence.
  function plain(_key: string, value: unknown): unknown {
    if (value instanceof Error) return String(value);
    return value instanceof Set ? [...value] : value instanceof Map ? Object.fromEntries(value) : value;
  }
  function settled(key: string, value: unknown): unknown {
    if (value instanceof Promise)
      throw new TypeError("A value holds a promise. Await it first, or use parallel() for a list of calls.");
    return plain(key, value);
  }
  const post = (message: FromScript): void => send(JSON.stringify(message, settled));
  const describe = (error: unknown): { message: string; stack: string } =>
    error instanceof Error
      ? { message: error.name === "Error" ? error.message : String(error), stack: error.stack ?? "" }
      : { message: typeof error === "string" ? error : String(JSON.stringify(error)), stack: "" };

  function call(request: { type: string; [field: string]: unknown }): Promise<unknown> {
    const id = ++lastId;
    // Made now, so that its stack has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      post({ type: "call", id, call: request });
      open.set(id, { resolve, reject, error });
    });
  }

  function listOf(given: unknown, name: string): unknown[] {
    if (!Array.isArray(given))
      throw new TypeError(`${name}() takes a list, not ${given === null ? null : typeof given}.`);
    if (given.length > MAX_ITEMS)
      throw new RangeError(`${name}() takes at most ${MAX_ITEMS} items, not ${given.length}.`);
    return [...given];
  }

  function checkFunctions(given: unknown[], name: string): void {
    if (given.some((each) => typeof each !== "function"))
      throw new TypeError(`${name}() takes functions, as in () => agent(...), and not promises or values.`);
  }

  async function orNull(work: () => unknown): Promise<unknown> {
    try {
      return await work();
    } catch (error) {
      post({ type: "caught", ...describe(error) });
      return null;
    }
  }

  const calls: Calls = {
    agent(prompt, options) {
      const given = Object.entries(options ?? {}).filter(([, value]) => value !== null && value !== undefined);
      return call({ type: "agent", prompt, options: { phase: currentPhase, ...Object.fromEntries(given) } });
    },
    async parallel(functions) {
      const all = listOf(functions, "parallel");
      checkFunctions(all, "parallel");
      return Promise.all(all.map((each) => orNull(each as () => unknown)));
    },
    async pipeline(items, ...stages) {
      checkFunctions(stages, "pipeline");
      const lead = async (item: unknown, index: number): Promise<unknown> => {
        let result = item;
        for (const stage of stages as Stage[]) if ((result = await stage(result, item, index)) === null) break;
        return result;
      };
      return Promise.all(listOf(items, "pipeline").map((item, index) => orNull(() => lead(item, index))));
    },
    phase(title) {
      currentPhase = String(title);
      post({ type: "phase", text: currentPhase });
    },
    log(...words) {
      const shown = (word: unknown): string =>
        typeof word === "object" && !(word instanceof Error) ? JSON.stringify(word, plain) : String(word as string);
      post({ type: "log", text: words.map(shown).join(" ") });
    },
    sh: (command, options) => call({ type: "sh", command, timeout: options?.timeout, repeatable: options?.repeatable }),
    read: (path) => call({ type: "read", path }),
    glob: (pattern) => call({ type: "glob", pattern }),
    async workflow(target, args) {
      if (isNested) throw new Error("A workflow that another one started cannot start a third.");
      return call({ type: "workflow", target, args, phase: currentPhase });
    },
    setTimeout(callback, ms, ...args) {
      call({ type: "timer", ms: Math.max(0, Number(ms) || 0) })
        .then(() => callback(...args))
        .catch((error: unknown) => post({ type: "threw", ...describe(error) }));
      return lastId;
    },
    clearTimeout(id) {
      if (open.delete(id)) post({ type: "cancel", id });
    },
    budget: {
      get total(): number | null {
        return total;
      },
      spent: () => spent,
      remaining: () => (total === null ? Infinity : Math.max(0, total - spent)),
    },
    args: undefined,
    verify: null,
  };

  async function run(): Promise<void> {
    try {
      post({ type: "returned", value: await body(calls) });
    } catch (error) {
      post({ type: "threw", ...describe(error) });
    }
  }

  return {
    receive(text) {
      const input = JSON.parse(text) as ToScript;
      total = input.budget.total;
      spent = Math.max(spent, input.budget.spent);
      if (input.type === "start") {
        ({ args: calls.args, verify: calls.verify, isNested, phase: currentPhase } = input);
        return void run();
      }
      const waiting = open.get(input.id);
      open.delete(input.id);
      if (input.error === undefined) waiting?.resolve(input.value);
      else waiting?.reject(Object.assign(waiting.error, { message: input.error }));
    },
    hasOpenCalls: () => open.size > 0,
  };
}

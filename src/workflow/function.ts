// A workflow that is the user's own function. It gets the calls of a script, typed, and needs no sandbox.
import { setImmediate } from "node:timers/promises";
import type * as z from "zod";
import { jsonSchemaOf } from "../tools/schema.js";
import { type Calls, createDialect } from "./dialect.js";
import type { AgentCallOptions, CommandOptions, RunningScript } from "./messages.js";

type AgentOptions = Omit<AgentCallOptions, "schema" | "withSources">;
type Stage<Previous, Item, Result> = (previous: Previous, item: Item, index: number) => Result | Promise<Result>;
type Kept<Result> = Exclude<Result, null>;

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** What a workflow function is given. docs/workflows.md explains each. */
export interface WorkflowCalls<Args = unknown> {
  agent: {
    <Schema extends z.ZodType>(
      prompt: string,
      options: AgentOptions & { schema: Schema; withSources: true },
    ): Promise<{ value: z.output<Schema>; sources: string[] } | null>;
    (
      prompt: string,
      options: AgentCallOptions & { withSources: true },
    ): Promise<{ value: unknown; sources: string[] } | null>;
    <Schema extends z.ZodType>(
      prompt: string,
      options: AgentOptions & { schema: Schema },
    ): Promise<z.output<Schema> | null>;
    (prompt: string, options: AgentOptions & { schema: Record<string, unknown> }): Promise<unknown>;
    (prompt: string, options?: AgentOptions): Promise<string | null>;
  };
  parallel: <const Functions extends readonly (() => unknown)[]>(
    functions: Functions,
  ) => Promise<{ -readonly [At in keyof Functions]: Awaited<ReturnType<Functions[At]>> | null }>;
  pipeline: {
    <Item, A>(items: readonly Item[], a: Stage<Item, Item, A>): Promise<(A | null)[]>;
    <Item, A, B>(items: readonly Item[], a: Stage<Item, Item, A>, b: Stage<Kept<A>, Item, B>): Promise<(B | null)[]>;
    <Item, A, B, C>(
      items: readonly Item[],
      a: Stage<Item, Item, A>,
      b: Stage<Kept<A>, Item, B>,
      c: Stage<Kept<B>, Item, C>,
    ): Promise<(C | null)[]>;
    <Item>(items: readonly Item[], ...stages: Stage<never, Item, unknown>[]): Promise<unknown[]>;
  };
  phase: (title: string) => void;
  log: (...words: unknown[]) => void;
  sh: (command: string, options?: CommandOptions) => Promise<CommandResult>;
  read: (path: string) => Promise<string>;
  glob: (pattern: string | string[]) => Promise<string[]>;
  workflow: (target: string | { scriptPath: string }, args?: unknown) => Promise<unknown>;
  /** Unlike the global one, it is recorded, and so fires in its place when the workflow is resumed. */
  setTimeout: (callback: () => void, ms?: number) => number;
  clearTimeout: (id: number) => void;
  budget: { readonly total: number | null; spent(): number; remaining(): number };
  args: Args;
  verify: string | null;
}

export type WorkflowFunction<Args = unknown> = (calls: WorkflowCalls<Args>) => unknown;

function withZodSchemas(calls: Calls): WorkflowCalls<never> {
  const agent: Calls["agent"] = async (prompt, options) => {
    const schema = options?.schema as Partial<z.ZodType> | undefined;
    if (typeof schema?.parse !== "function") return calls.agent(prompt, options);
    const answer = await calls.agent(prompt, { ...options, schema: jsonSchemaOf(schema as z.ZodType, "schema") });
    if (answer === null) return null;
    if (!options?.withSources) return schema.parse(answer);
    const { value, sources } = answer as { value: unknown; sources: string[] };
    return { value: schema.parse(value), sources };
  };
  return { ...calls, agent } as WorkflowCalls<never>;
}

export function loadFunction(run: WorkflowFunction<never>, onMessage: (message: string) => void): RunningScript {
  const dialect = createDialect(onMessage, (calls) => run(withZodSchemas(calls)));
  return {
    async step(input) {
      dialect.receive(JSON.stringify(input));
      await setImmediate();
    },
    close: () => undefined,
  };
}

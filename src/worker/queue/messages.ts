// All that a run and a worker say to each other. No key, environment or address is part of it.
import * as z from "zod";
import type { Check } from "../../checks/check.js";
import { FILE_CHOICES, type InstructionChoices } from "../../config/instructions/choices.js";
import type { AgentSetup, Assignment } from "../../loop/agent.js";
import type { ModelInfo, Price } from "../../model/catalog.js";
import { PERMISSION_MODES, type Policy, type Rule, type Scope } from "../../policy/access.js";
import { HOOK_EVENTS, type HookEvent } from "../../policy/hooks/protocol.js";
import { agentRecordSchema } from "../../transcript/agent-records.js";
import { causeSchema } from "../../transcript/cause.js";
import { textBlockSchema, toolDefinitionSchema } from "../../transcript/content.js";
import { parseJson } from "../../transcript/jsonl.js";
import { outcomeSchema } from "../../transcript/outcome.js";
import type { CrashHistory } from "../pool.js";
import { nodeIdSchema } from "./channel-hub.js";
import { hostCallSchema, loopEventSchema } from "./host-schemas.js";
import type { Api } from "./peer.js";

/** Raised with any change here, or to a record's format. The job, the channel and `decline` never change. */
export const PROTOCOL = 2;

/** A BullMQ job asks for a seat: room on a worker for one folder, and for the agents that work in it. */
export const jobSchema = z.object({ protocol: z.number(), runId: z.string(), node: nodeIdSchema });
export type SeatRequest = z.infer<typeof jobSchema>;

/** A process says so here when it takes a run over, and workers let go of the seats of the one before. */
export const TAKEOVERS = "takeovers";

const text = z.string();
const texts = z.array(text);
const count = z.number().nonnegative();
const nothing = z.void();
const objectId = text.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
const fileName = text.regex(/^\w[\w.+-]{0,200}$/);
const ticket = z.number();
const lines = z.array(text.refine((line) => !line.includes("\n") && isRecord(line), "must be one record"));

function isRecord(line: string): boolean {
  return agentRecordSchema.safeParse(parseJson(line)).success;
}

/** It is a type error to leave out any field of `Shape`, even an optional one. */
function objectOf<Shape>(fields: { [Key in keyof Required<Shape>]: z.ZodType<Shape[Key]> }): z.ZodType<Shape> {
  return z.object(fields) as z.ZodType<Shape>;
}

const rules = z.array(objectOf<Rule>({ text, tool: text, scope: z.object({ kind: text }) as z.ZodType<Scope> }));
const policySchema = objectOf<RunsPolicy>({
  mode: z.enum(PERMISSION_MODES),
  allow: rules,
  ask: rules,
  deny: rules,
  checks: texts.optional(),
  scopes: z.array(rules).optional(),
  sandboxAsks: z.boolean().optional(),
  readOnly: z.boolean(),
  sandbox: z.boolean(),
  copy: z.object({ root: text, mainRoot: text }).optional(),
});
export type RunsPolicy = Pick<
  Policy,
  "mode" | "allow" | "ask" | "deny" | "checks" | "scopes" | "readOnly" | "sandbox" | "sandboxAsks" | "copy"
>;

/** An `AgentSetup` as JSON, without what each machine has of its own. */
export type PortableSetup = Omit<
  AgentSetup,
  "runDir" | "connections" | "policy" | "env" | "hostedTools" | "hookEvents" | "withheld" | "reportBytes"
> & {
  hostedTools: [string, { readOnly: boolean; asks: boolean; schema?: Record<string, unknown> | undefined }][];
  hookEvents: HookEvent[];
  withheld: [string, string][];
  /** Null for no cap. */
  reportBytes: number | null;
};

const price: z.ZodType<Price> = objectOf<Price>({
  input: count,
  output: count,
  cacheRead: count,
  cacheWrite: count.optional(),
  above: z.object({ tokens: count, price: z.lazy(() => price) }).optional(),
});
const model = objectOf<ModelInfo>({
  id: text,
  window: count,
  cutsPrompts: z.boolean().optional(),
  slots: count.optional(),
  server: z.enum(["llama.cpp", "Ollama"]).optional(),
  dropsTools: z.boolean().optional(),
  sampling: z.object({ temperature: z.number(), top_p: z.number() }).optional(),
  maxOutputTokens: count,
  adaptiveThinking: z.boolean(),
  takesEffort: z.boolean(),
  price: price.optional(),
});
const setupSchema = objectOf<PortableSetup>({
  model,
  smallModel: model,
  modelIsOptional: z.boolean(),
  effort: text.optional(),
  system: text,
  tools: z.array(toolDefinitionSchema),
  hostedTools: z.array(
    z.tuple([
      text,
      z.object({ readOnly: z.boolean(), asks: z.boolean(), schema: z.record(text, z.unknown()).optional() }),
    ]),
  ),
  hookEvents: z.array(z.enum(HOOK_EVENTS)),
  guardedTools: texts,
  instructionChoices: objectOf<InstructionChoices>({
    files: z.enum(FILE_CHOICES),
    excludes: texts,
    projectExcludes: texts,
    ownRuleDirs: texts,
    readsProject: z.boolean(),
  }).optional(),
  withheld: z.array(z.tuple([text, text])),
  maxTurns: count,
  maxOutputTokens: count,
  maxRetries: count,
  mergeAttempts: count,
  stallMs: count,
  reportBytes: count.nullable(),
  deltas: z.boolean(),
  inConversation: z.boolean(),
});

const assignmentSchema = objectOf<Omit<Assignment, "environment" | "fork"> & { fork?: never }>({
  id: text,
  name: fileName,
  parentId: text.nullable(),
  headId: fileName.optional(),
  type: text,
  standsFor: text.optional(),
  isolated: z.boolean(),
  outputSchema: z.record(text, z.unknown()).optional(),
  turnInBatch: count.optional(),
  continuedAt: count,
  prompt: z.array(textBlockSchema).min(1),
  userPrompt: text.optional(),
  contentFile: text.optional(),
  fork: z.never().optional(),
});

const crashes = objectOf<CrashHistory>({ group: text.optional(), lostAlone: count });

const checkSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("file"), path: text }),
  z.object({ kind: z.literal("command"), command: text, exitCode: z.number(), timeoutMs: count }),
]) as unknown as z.ZodType<Extract<Check, { kind: "file" | "command" }>>;

const innerPath = text.refine((path) => !/^\/|(^|\/)\.\.(\/|$)/.test(path), "must stay inside the folder");
/** Repositories that an agent made inside its copy. */
const nested = z.array(
  z.object({
    path: innerPath.refine((path) => !/(^|\/)(\.git|\.?)(\/|$)/i.test(path), "must name a folder of files"),
    files: objectId,
    history: objectId.optional(),
  }),
);

const folderSchema = z.object({
  /** Seats that only read share one `view`. A `copy` is merged in the end. A `workspace` is a suite's attempt's. */
  kind: z.enum(["view", "copy", "workspace"]),
  /** Names the worker's store of these files, which outlasts the run. */
  project: text.regex(/^[0-9a-f]{16}$/),
  /** Where it is on the run's machine, and the way from there to the working folder. */
  root: text,
  prefix: innerPath,
  /** What git ignores there besides what the files themselves say. */
  excludes: text,
  /** The files before any agent or set-up touched them, and as they are now. */
  start: objectId,
  tree: objectId,
  nested: nested.optional(),
  /** The files of secrets that were left out. */
  withheld: texts.optional(),
  /** What a workspace's `.git` held at the start, and holds now. */
  startGitFolder: objectId.optional(),
  gitFolder: objectId.optional(),
  /** Who commits there. */
  author: z.object({ name: text, email: text }).optional(),
  /** What no tree holds of a workspace: its empty folders, and the permissions of files that not everyone may read. */
  beyondTree: z.array(z.object({ path: innerPath, isFolder: z.boolean(), mode: count.max(0o777) })).optional(),
  /** Installs dependencies, or prepares a workspace. With `isNew`, what that changes is saved. */
  setup: z.object({ command: text, timeoutMs: count, isNew: z.boolean() }).optional(),
});
export type FolderOffer = z.infer<typeof folderSchema>;

const needsSchema = z.object({
  models: texts,
  sandbox: z.boolean(),
  /** A suite's checks. */
  commands: texts,
  /** The digest of each variable that the suite sets. */
  variables: z.record(text, text).optional(),
});
export type Needs = z.infer<typeof needsSchema>;

/** What a run asks of a worker. */
export const WORKER_API = {
  /** Makes the folder. A rejection is why the worker declines. */
  open: {
    takes: z.object({ folder: folderSchema, needs: needsSchema, runDir: text }),
    gives: z.object({ setupProblem: text.optional() }),
  },
  run: {
    takes: z.object({
      ticket,
      setup: setupSchema,
      assignment: assignmentSchema,
      policy: policySchema,
      transcript: text,
      crashes,
    }),
    gives: z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("ended"), outcome: outcomeSchema }),
      /** The worker is draining, and the agent stands between two steps. */
      z.object({ kind: z.literal("handed_back"), why: text }),
      /** What the agent did could not be saved or sent. */
      z.object({ kind: z.literal("broken"), why: text }),
      /** No other worker could save it either. */
      z.object({ kind: z.literal("too_large"), why: text }),
      z.object({ kind: z.literal("thread_lost"), why: text, crashes }),
    ]),
  },
  stop: {
    takes: z.object({
      ticket,
      stop: z.object({ status: z.enum(["cancelled", "timeout", "paused"]), cause: causeSchema, error: text }),
    }),
    gives: nothing,
  },
  /** A seat comes with one of the worker's slots. An agent that waits gives it up, and takes one to go on. */
  takeSlot: { takes: nothing, gives: nothing },
  giveUpSlot: { takes: nothing, gives: nothing },
  judge: {
    takes: z.object({ check: checkSchema, answer: text, hiddenPaths: texts, sandbox: z.boolean() }),
    gives: z.object({ pass: z.boolean(), output: text, isFinal: z.boolean().optional() }),
  },
} satisfies Api;
export type WorkerApi = typeof WORKER_API;

const worker = { id: text, name: text, jobId: text };
const lease = z.object({ leaseMs: z.number().positive() });

const scratchFiles = z.array(z.object({ path: innerPath, content: text.nullable() }));

/** What a worker asks of a run. */
export const RUN_API = {
  /** Each end names its lease, and both keep the shorter. */
  hello: { takes: lease.extend(worker), gives: lease },
  decline: { takes: z.object({ ...worker, why: text }), gives: nothing },
  /** The worker's API fails. Whether another worker could take the seat's agents. */
  mayMove: { takes: z.object({ why: text }), gives: z.boolean() },
  /** The objects of a tree that was offered, but for those of one that the worker has. */
  listObjects: { takes: z.object({ tree: objectId, have: objectId.optional() }), gives: z.array(objectId) },
  /** A pack of the first so many of `wanted`, which are places in the last list. */
  packObjects: {
    takes: z.object({ wanted: z.array(z.number().int().nonnegative()).min(1) }),
    gives: z.object({ count: z.number().int().positive(), pack: text }),
  },
  /** Saves what changed from `base` to `tree`, between two stretches of a transcript. Gives the files as they then are. */
  sync: {
    takes: z.object({
      base: objectId,
      tree: objectId,
      pack: text.optional(),
      /** These three come when they have changed, and replace the last. */
      gitFolder: objectId.optional(),
      nested: nested.optional(),
      side: z
        .object({ commits: z.array(z.object({ name: text.regex(/^\w+$/), id: objectId })), pack: text })
        .optional(),
      /** Why those three will come no more. */
      leftBehind: text.optional(),
      around: z.object({ ticket, before: lines, after: lines }).optional(),
      /** The answer must hold all that has changed at the run's end. */
      pull: z.boolean(),
    }),
    gives: objectId,
  },
  append: { takes: z.object({ ticket, lines }), gives: nothing },
  saveOutput: { takes: z.object({ ticket, name: fileName, content: text }), gives: nothing },
  readOutput: { takes: z.object({ ticket, name: fileName }), gives: text.nullable() },
  saveScratch: { takes: z.object({ ticket, files: scratchFiles }), gives: nothing },
  readScratch: { takes: z.object({ ticket, name: fileName.endsWith("-scratch") }), gives: scratchFiles },
  host: { takes: z.object({ ticket, call: hostCallSchema }), gives: z.unknown() },
  event: { takes: z.object({ ticket, event: loopEventSchema }), gives: nothing },
} satisfies Api;
export type RunApi = typeof RUN_API;

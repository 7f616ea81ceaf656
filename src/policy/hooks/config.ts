import { isRecord } from "../../base/records.js";
import { messageOf, UsageError } from "../../base/errors.js";
import { nearestEvent } from "./event-names.js";
import { asksModel, HANDLER_SCHEMAS, type HandlerOption, type HookHandler, handlerOf, isAsync } from "./handlers.js";
import { compileMatcher } from "./matcher.js";
import { type HookEvent, type HookFunction, isGuard, isToolEvent, takesVerdict } from "./protocol.js";

export type { HookEvent, HookFunction, HookInput, HookOutput } from "./protocol.js";

export interface HookEntry {
  event: HookEvent;
  matcher?: string;
  /** One permission rule, which the call must match. */
  if?: string;
  handler: HookHandler;
  timeoutMs: number;
  onFailure: "block" | "warn";
  /** The hook applies only to agents of this type. */
  agentType?: string;
  /** The hook applies only where this skill has been loaded. */
  skill?: string;
  /** Where the user wrote it. */
  origin: string;
}

type HandlerFor<Event extends HookEvent> =
  | HookFunction<Event>
  | Exclude<HandlerOption, { type: "function" }>
  | (Omit<Extract<HandlerOption, { type: "function" }>, "run"> & { run: HookFunction<Event> });

/** The `hooks` of a settings file, where a function may stand for a handler or for a whole group. */
export type HooksOption = {
  [Event in HookEvent]?: readonly (HookFunction<Event> | { matcher?: string; hooks: readonly HandlerFor<Event>[] })[];
};

type Path = (string | number)[];

interface Where {
  /** Names a place, given its path from the `hooks` value down. */
  origin(path: Path): string;
  agentType?: string;
}

const DEFAULT_SECONDS = 600;
/** Published hooks often give milliseconds, and should run all the same. */
const MAX_SECONDS = 24 * 60 * 60;
const SHORTER_SECONDS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 1.5 };
const MODEL_SECONDS = { prompt: 30, agent: 60 };
const RULE_SHAPE = /^[^\s()]+(\(.+\))?$/s;

/**
 * Throws a UsageError for a guard that cannot be understood. Whatever else is left out is in `unsupported`, with its origin,
 * and in `skipped` too if it is a whole hook that the user would expect to run.
 */
export function parseHooks(
  value: unknown,
  where: Where,
): { hooks: HookEntry[]; unsupported: string[]; skipped: string[] } {
  const reader = new HooksReader(where);
  reader.readEvents(value ?? {});
  return { hooks: reader.hooks, unsupported: reader.unsupported, skipped: reader.skipped };
}

class HooksReader {
  readonly hooks: HookEntry[] = [];
  readonly unsupported: string[] = [];
  readonly skipped: string[] = [];
  readonly #where: Where;

  constructor(where: Where) {
    this.#where = where;
  }

  readEvents(value: unknown): void {
    if (!isRecord(value)) return this.#skip([], "hooks must be an object with a list for each event", true);
    for (const [name, groups] of Object.entries(value)) {
      if (groups === undefined || groups === null) continue;
      const event = nearestEvent(name);
      // A level too many, or too few, may hide guards.
      if (name === "hooks") this.#skip([name], "the keys of hooks must be events, such as PreToolUse", true);
      else if (!event) this.#note([name], `the hook event ${name} is not supported`);
      else if (event !== name) this.#skip([name], `${name} is no hook event; did you mean ${event}?`, isGuard(event));
      else if (!Array.isArray(groups)) this.#skip([name], `${name} must be a list`, guards(event, groups));
      else groups.forEach((group: unknown, index) => this.#readGroup(event, group, [name, index]));
    }
  }

  #readGroup(event: HookEvent, group: unknown, path: Path): void {
    if (typeof group === "function") return this.#readHandler(event, undefined, group, path);
    const isGuarding = guards(event, group);
    if (!isRecord(group) || !Array.isArray(group.hooks)) {
      return this.#skip(path, `each item of ${event} must look like { "matcher": "…", "hooks": […] }`, isGuarding);
    }
    // These events have nothing to match, so their matchers are never read.
    const matcher = event === "Stop" || event === "UserPromptSubmit" ? undefined : (group.matcher ?? undefined);
    try {
      if (matcher !== undefined && typeof matcher !== "string") throw new Error("it must be a string");
      compileMatcher(matcher);
    } catch (error) {
      return this.#skip([...path, "matcher"], `a ${event} matcher is not valid: ${messageOf(error)}`, isGuarding);
    }
    this.#listUnknownFields(group, ["matcher", "hooks", "description"], path);
    group.hooks.forEach((hook: unknown, index) => this.#readHandler(event, matcher, hook, [...path, "hooks", index]));
  }

  #readHandler(event: HookEvent, matcher: string | undefined, hook: unknown, path: Path): void {
    const written = typeof hook === "function" ? { type: "function", run: hook } : hook;
    const isGuarding = guards(event, written);
    const skip = (field: Path, problem: string): void =>
      this.#skip([...path, ...field], `a ${event} hook ${problem}`, isGuarding);

    if (!isRecord(written) || typeof written.type !== "string") return skip([], 'needs a type, such as "command"');
    if (!Object.hasOwn(HANDLER_SCHEMAS, written.type)) {
      return skip(["type"], `of type "${written.type}" is not supported`);
    }
    const schema = HANDLER_SCHEMAS[written.type as keyof typeof HANDLER_SCHEMAS];
    const { data: option, error } = schema.safeParse(written);
    if (!option) {
      const { path: field, message } = error.issues[0]!;
      return skip(field as Path, `has a bad ${field.join(".")}: ${message}`);
    }
    const rule = option.if?.trim();
    if (rule !== undefined && !isToolEvent(event)) return skip(["if"], "takes no if, since it concerns no tool");
    if (rule !== undefined && !RULE_SHAPE.test(rule)) return skip(["if"], "needs one rule in if, such as Bash(git *)");
    this.#listUnknownFields(written, [...Object.keys(schema.shape), "description"], path);

    const { agentType } = this.#where;
    const handler = handlerOf(option);
    if (asksModel(handler) && !takesVerdict(event)) return skip(["type"], `cannot be of type "${handler.type}"`);
    const seconds = option.timeout ?? (asksModel(handler) ? MODEL_SECONDS[handler.type] : SHORTER_SECONDS[event]);
    this.hooks.push({
      event: event === "Stop" && agentType !== undefined ? "SubagentStop" : event,
      ...(matcher !== undefined && { matcher }),
      ...(rule !== undefined && { if: rule }),
      handler,
      timeoutMs: Math.min(seconds ?? DEFAULT_SECONDS, MAX_SECONDS) * 1000,
      onFailure: isGuarding && !isAsync(handler) ? "block" : "warn",
      ...(agentType !== undefined && { agentType }),
      origin: this.#where.origin(path),
    });
  }

  #listUnknownFields(value: object, known: readonly string[], path: Path): void {
    for (const field of Object.keys(value)) {
      if (!known.includes(field)) this.#note([...path, field], `the hook field ${field} is not supported`);
    }
  }

  #skip(path: Path, problem: string, isGuarding: boolean): void {
    const message = `${this.#where.origin(path)}: ${problem}`;
    if (isGuarding) throw new UsageError(`${message}\nA hook that may guard an action is never skipped.`);
    this.unsupported.push(message);
    this.skipped.push(message);
  }

  #note(path: Path, problem: string): void {
    this.unsupported.push(`${this.#where.origin(path)}: ${problem}`);
  }
}

/** Whether a handler, or any handler of a group, blocks when it fails. The value has not been checked yet. */
function guards(event: HookEvent, value: unknown): boolean {
  if (!isRecord(value)) return isGuard(event);
  if (Array.isArray(value.hooks)) return value.hooks.some((hook: unknown) => guards(event, hook));
  return value.onFailure === undefined ? isGuard(event) : value.onFailure !== "warn";
}

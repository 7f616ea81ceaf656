// The entry of the thread that runs a workflow's scripts, each in a QuickJS context with no way out but its messages.
import { parentPort } from "node:worker_threads";
import variant from "@jitl/quickjs-wasmfile-release-sync";
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle, Scope } from "quickjs-emscripten-core";
import { messageOf } from "../base/errors.js";
import { createDialect } from "./dialect.js";
import { MAX_CPU_SECONDS, MAX_MEMORY_MIB, type SandboxRequest } from "./sandbox-protocol.js";

// Node's own types leave it out.
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => { grow(pages: number): number };
};

const PAGES_IN_A_MIB = 16;
const STACK_BYTES = 2 ** 20;
/** QuickJS polls far more often than this, so a longer gap is time in which the thread did not run. */
const MAX_POLL_GAP_MS = 100;
const TOO_LARGE = `It needed more than ${MAX_MEMORY_MIB} MiB of memory.`;

/** Runs in the sandbox, from its source text. A script is replayed after a kill, so it must do the same each time. */
function prepareGlobals(dialect: typeof createDialect, send: (message: string) => void, atLine: string): unknown {
  const forbid = (name: string) => (): never => {
    throw new Error(`${name} is not available, since a workflow must do the same when it is resumed. Pass it in args.`);
  };
  const RealDate = Date;
  Math.random = forbid("Math.random()");
  RealDate.now = forbid("Date.now()");
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: forbid("Date()"),
    construct: (target, given, made) =>
      given.length > 0 ? Reflect.construct(target, given, made) : forbid("new Date()")(),
  });
  let line = 1;
  const noteLine = (at: number, value: unknown): unknown => {
    line = at;
    return value;
  };
  return (body: () => unknown) => {
    const script = dialect(send, (calls) => {
      const methods = ["log", "info", "warn", "error", "debug"].map((name) => [
        name,
        (...words: unknown[]) => calls.log(...words),
      ]);
      Object.assign(globalThis, calls, { console: Object.fromEntries(methods), [atLine]: noteLine });
      return body();
    });
    return (input: string) => {
      if (input) script.receive(input);
      else if (!script.hasOpenCalls()) send(JSON.stringify({ type: "stuck", line }));
    };
  };
}

// QuickJS's own limit on memory does not hold, but that of WebAssembly does.
const wasmMemory = new WebAssembly.Memory({ initial: 16 * PAGES_IN_A_MIB, maximum: MAX_MEMORY_MIB * PAGES_IN_A_MIB });
const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(variant as never, { wasmMemory }));
const runtime = quickJs.newRuntime({ maxStackSizeBytes: STACK_BYTES });
const scripts = new Map<number, { scope: Scope; receive(input: string): void }>();
const clock = { usedMs: 0, polledAt: 0 };
let outbox: string[] = [];
let outboxChars = 0;
let isFull = false;
/** The limit that was passed. A script can catch the error, or never see one, so it is noted here. */
let limit: string | undefined;

runtime.setInterruptHandler(() => {
  const now = performance.now();
  clock.usedMs += Math.min(now - clock.polledAt, MAX_POLL_GAP_MS);
  clock.polledAt = now;
  if (isFull) limit ??= TOO_LARGE;
  if (clock.usedMs > MAX_CPU_SECONDS * 1000) limit ??= `It ran for ${MAX_CPU_SECONDS} s without making a call.`;
  return limit !== undefined;
});

const grow = wasmMemory.grow.bind(wasmMemory);
wasmMemory.grow = (pages) => {
  isFull = true;
  const before = grow(pages);
  isFull = false;
  return before;
};

function onMessage(message: string): void {
  if (message.startsWith('{"type":"call"')) clock.usedMs = 0;
  outboxChars += message.length;
  if (outboxChars > MAX_MEMORY_MIB * 2 ** 20) limit ??= TOO_LARGE;
  else outbox.push(message);
}

function load(id: number, { body, file, atLine }: NonNullable<SandboxRequest["load"]>): void {
  const scope = new Scope();
  const context = scope.manage(runtime.newContext());
  const evaluate = (code: string, name: string): QuickJSHandle => scope.manage(context.evalCode(code, name).unwrap());
  const call = (callee: QuickJSHandle, ...given: QuickJSHandle[]): QuickJSHandle =>
    context.callFunction(callee, context.undefined, given).unwrap();
  const send = scope.manage(context.newFunction("send", (text) => onMessage(context.getString(text))));
  const setUp = evaluate(
    `(send) => (${String(prepareGlobals)})(${String(createDialect)}, send, "${atLine}")`,
    "<brood>",
  );
  const main = evaluate(`(async function () { "use strict"; ${body}\n})`, file);
  const receive = scope.manage(call(scope.manage(call(setUp, send)), main));
  scripts.set(id, {
    scope,
    receive: (input) => context.newString(input).consume((text) => call(receive, text).dispose()),
  });
}

function step({ id, load: script, input }: SandboxRequest): void {
  Object.assign(clock, { usedMs: 0, polledAt: performance.now() });
  let failure: { message?: string; stack?: string } | undefined;
  try {
    if (script) load(id, script);
    scripts.get(id)?.receive(input ?? "");
    while (!limit && !isFull && runtime.hasPendingJob()) runtime.executePendingJobs(1000).unwrap();
    scripts.get(id)?.receive("");
  } catch (error) {
    failure = { message: messageOf(error), stack: (error as { cause?: { stack?: string } }).cause?.stack };
  }
  if (isFull) limit = TOO_LARGE;
  // Its last words, if it has any, give the line.
  if (limit) outbox = outbox.slice(-1).filter((text) => text.startsWith('{"type":"threw"'));
  const stack = failure?.stack ?? (limit && outbox[0] ? (JSON.parse(outbox[0]) as { stack: string }).stack : "");
  if (limit) outbox = [JSON.stringify({ type: "limit", message: limit, stack })];
  else if (failure) outbox.push(JSON.stringify({ type: "threw", message: failure.message, stack }));
}

parentPort?.on("message", (request: SandboxRequest) => {
  if (request.input === undefined) {
    scripts.get(request.id)?.scope.dispose();
    scripts.delete(request.id);
    return;
  }
  step(request);
  parentPort?.postMessage(outbox);
  [outbox, outboxChars] = [[], 0];
});

/**
 * A run's time is spread over a thousand functions, and for most of them V8's optimising compiler costs more than it
 * saves. Flags hold for the whole process, so only the command sets them, and never the library.
 */
export function tuneEngine(): void {
  // Later versions print an error for this flag. test/cli/speed-patches.test.ts fails once it has no use.
  if (!process.version.startsWith("v20.")) return;
  process.getBuiltinModule("node:v8").setFlagsFromString("--interrupt-budget=1000000");
}

const SMALL_HEAP = [
  "--semi-space-growth-factor=1",
  "--heap-growing-percent=30",
  "--invocation-count-for-turbofan=30000",
  "--invocation-count-for-maglev=1000",
];

/** V8 would optimise QuickJS at once, which takes 16 MiB. With this, it does so only for a script that computes for long. */
const LATE_WASM = "--wasm-tiering-budget=2000000000";

function setOnNode24(flags: readonly string[]): void {
  if (process.version.startsWith("v24.")) process.getBuiltinModule("node:v8").setFlagsFromString(flags.join(" "));
}

/**
 * For thousands of small requests, of which little survives. Node 24 would grow its heap to take half as much memory
 * again. test/cli/speed-patches.test.ts fails if the flags are not set, or on Node 24 if they have no effect.
 */
export function tuneForPlainQuestions(): void {
  setOnNode24(SMALL_HEAP);
}

/** A script's calls wait for long, and Node 24 takes their surviving as a reason to grow its young heap to 128 MiB. */
export function tuneForWorkflows(): void {
  setOnNode24([...SMALL_HEAP, LATE_WASM, "--invocation-count-for-maglev=10000"]);
}

/**
 * A run's time is spread over a thousand functions, and for most of them V8's optimising compiler costs more than it
 * saves. Flags hold for the whole process, so only the command sets them, and never the library.
 */
export function tuneEngine(): void {
  // Later versions print an error for this flag. test/cli/speed-patches.test.ts fails once it has no use.
  if (!process.version.startsWith("v20.")) return;
  process.getBuiltinModule("node:v8").setFlagsFromString("--interrupt-budget=1000000");
}

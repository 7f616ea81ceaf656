/** By V8's major version, since it prints an error for a flag that it does not know. */
const OPTIMISE_LATER: Partial<Record<string, string>> = { 11: "--interrupt-budget=1000000" };

/**
 * A run's time is spread over a thousand functions, and for most of them V8's optimising compiler costs more than it
 * saves. Flags hold for the whole process, so only the command sets them, and never the library.
 */
export function tuneEngine(): void {
  const [major = ""] = process.versions.v8.split(".");
  const flag = OPTIMISE_LATER[major];
  if (flag) process.getBuiltinModule("node:v8").setFlagsFromString(flag);
}

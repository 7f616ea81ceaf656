import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BROOD } from "./contenders.js";
import { runTrial } from "./trial.js";

/**
 * The longest that brood's main thread was kept from its event loop, in milliseconds. The probe wakes that thread a
 * thousand times a second, so it gets a run of its own.
 * @param {import("./trial.js").Setting} setting
 */
export async function measureWorstStall(workload, setting) {
  const file = join(setting.scratch, "stall");
  const probe = new URL("stall-probe.js", import.meta.url);
  probe.searchParams.set("to", file);
  await runTrial({ ...BROOD, args: () => [`--import=${probe.href}`, ...BROOD.args(workload)] }, workload, setting);
  return Number(readFileSync(file, "utf8"));
}

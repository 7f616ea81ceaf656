import { spawnSync } from "node:child_process";

/** A killed orphan can linger as a zombie where nothing reaps it, and that counts as gone. */
export function isAlive(pid: number) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

export function isGroupAlive(group: number) {
  const { stdout } = spawnSync("ps", ["-A", "-o", "pgid=", "-o", "stat="], { encoding: "utf8" });
  return new RegExp(`^ *${group} +[^Z ]`, "m").test(stdout);
}

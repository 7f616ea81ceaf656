import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";

/**
 * Each line of input lists the live groups. Input ends when this thread does, however that happens. That can be before
 * the newest group is listed, so a marked process takes with it any group that it leads.
 */
const SCRIPT = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for round in 1 2 3 4 5 6 7 8; do
  for file in $(grep -lsF -e "$1=" /proc/[0-9]*/environ); do
    pid=\${file#/proc/}
    pid=\${pid%/environ}
    kill -s KILL -- "-$pid" "$pid"
  done
done`;

/** A small shell that kills this thread's subprocesses if the thread dies without having ended them. */
class Watcher {
  /** Set in every subprocess. The name is unique, so a run started by another run carries both markers. */
  readonly markerName = `_BROOD_${randomBytes(8).toString("hex")}`;
  readonly #users = new Set<object>();
  readonly #groups = new Set<number>();
  #shell: ChildProcess | undefined;

  /** Keeps the shell running until `user` releases it. */
  retain(user: object): void {
    this.#users.add(user);
    this.#shell ??= this.#start();
  }

  async release(user: object): Promise<void> {
    this.#users.delete(user);
    const shell = this.#shell;
    if (this.#users.size > 0 || shell?.pid === undefined) return;
    this.#shell = undefined;
    shell.ref();
    // Killed, not left to sweep: by then a new shell may be watching new processes with the same marker.
    shell.kill("SIGKILL");
    await new Promise((resolve) => shell.once("exit", resolve));
  }

  watch(group: number): void {
    this.#groups.add(group);
    this.#sendGroups();
  }

  forget(group: number): void {
    this.#groups.delete(group);
    this.#sendGroups();
  }

  #sendGroups(): void {
    this.#shell?.stdin?.write(`${[...this.#groups].join(" ")}\n`);
  }

  #start(): ChildProcess {
    const shell = spawn("/bin/sh", ["-c", SCRIPT, "brood-watcher", this.markerName], {
      cwd: "/",
      env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    const replaceOnNextUse = (): void => {
      if (this.#shell === shell) this.#shell = undefined;
    };
    shell.on("error", replaceOnNextUse).on("exit", replaceOnNextUse).unref();
    (shell.stdin as Socket | null)?.on("error", replaceOnNextUse).unref();
    return shell;
  }
}

/** One for each thread, not each agent, so that a thousand agents do not cost a thousand processes. */
export const watcher = new Watcher();

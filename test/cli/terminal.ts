import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { expect, onTestFinished, type TestContext } from "vitest";
import { sendSignal } from "../../src/process/kill.js";
import { isGroupAlive } from "../support/processes.js";
import { CLI, type scene, until } from "../support/scene.js";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;

interface TerminalOptions {
  env?: Record<string, string>;
  rows?: number;
}

/** Runs the built command, with `args` as a shell reads them, in a tmux server of its own. Skips if there is no tmux. */
export function terminal(
  { skip }: Pick<TestContext, "skip">,
  { cwd, home, server }: Awaited<ReturnType<typeof scene>>,
  args: string,
  { env: more, rows = 50 }: TerminalOptions = {},
) {
  skip(!hasTmux, "needs tmux, to make a terminal");
  const paths = { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, NODE: process.execPath, CLI };
  const env = { ...paths, TMUX_TMPDIR: home, SHELL: "/bin/sh", LANG: "C.UTF-8", ...server.env };
  const own = ["-u", "-f", "/dev/null", "-L", `brood-test-${randomUUID().slice(0, 8)}`];
  const tmux = (...words: string[]) => execFileSync("tmux", [...own, ...words], { cwd, env, encoding: "utf8" });
  const variables = Object.entries(more ?? {}).map(([name, value]) => `${name}=${value} `);
  // The shell outlives a Ctrl-C and the command, so that the screen can still be read.
  const line = `trap : INT; ${variables.join("")}"$NODE" "$CLI" ${args}; echo "exit code $?."; exec cat >/dev/null`;
  const group = Number(tmux("new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", "100", "-y", String(rows), line));
  onTestFinished(async () => {
    tmux("kill-server");
    // After a mere hang-up the command would go on writing its run, while the folders are removed.
    sendSignal(-group, "SIGKILL");
    await until(() => !isGroupAlive(group));
  });

  const screen = (...flags: string[]) =>
    tmux("capture-pane", "-p", "-J", "-S", "-", ...flags)
      .replace(/ +$/gm, "")
      .trimEnd();
  async function shows(pattern: RegExp) {
    let text = "";
    await expect.poll(() => (text = screen()), { timeout: 30_000, interval: 25 }).toMatch(pattern);
    return text;
  }
  return {
    screen,
    shows,
    press: (...keys: string[]) => void tmux("send-keys", ...keys),
    exitCode: async () => Number(/exit code (\d+)/.exec(await shows(/exit code \d+\./))?.[1]),
  };
}

// Playwright drives only its own build of Firefox. The one that people have speaks Marionette: "LENGTH:JSON" over TCP.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { tempFolder } from "../support/folders.js";

/** It takes any free port, and can look up no name, so it calls none of its maker's services. */
const PREFS = { "marionette.port": 0, "network.dns.disabled": true, "network.trr.mode": 5, "network.proxy.type": 0 };

/** Starts Firefox for one test. Gives a function that sends it a WebDriver command. */
export async function startFirefox(program: string) {
  const prefs = Object.entries(PREFS).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  const profile = tempFolder({ "user.js": prefs.join("") });
  const args = ["--headless", "--marionette", "--no-remote", "--width=1400", "--height=900", "--profile", profile];
  const child = spawn(program, args, {
    env: { PATH: process.env.PATH, HOME: profile },
    stdio: "ignore",
    detached: true,
  });
  onTestFinished(async () => {
    if (child.exitCode !== null) return;
    process.kill(-(child.pid as number), "SIGKILL");
    await once(child, "exit");
  });
  const portFile = join(profile, "MarionetteActivePort");
  const port = () => (existsSync(portFile) ? Number(readFileSync(portFile, "utf8")) : 0);
  await expect.poll(port, { timeout: 120_000 }).toBeGreaterThan(0);

  const socket = connect(port(), "127.0.0.1");
  const chunks = socket[Symbol.asyncIterator]();
  onTestFinished(() => void socket.destroy());
  async function receive() {
    // Nothing comes but the answer to the last command.
    for (let bytes = Buffer.alloc(0); ; ) {
      bytes = Buffer.concat([bytes, (await chunks.next()).value]);
      const start = bytes.indexOf(":") + 1;
      if (start > 0 && bytes.length - start === Number.parseInt(bytes.toString(), 10))
        return JSON.parse(bytes.toString("utf8", start));
    }
  }
  async function command(name: string, parameters: object = {}) {
    const json = JSON.stringify([0, 1, `WebDriver:${name}`, parameters]);
    socket.write(`${Buffer.byteLength(json)}:${json}`);
    const [, , error, result] = await receive();
    if (error) throw new Error(`${name}: ${error.message}`);
    return result?.value;
  }
  await receive();
  await command("NewSession");
  return command;
}

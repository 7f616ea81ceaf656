import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const POLL_MS = 25;
const TIME_LIMIT_MS = 60_000;

export function findChromium() {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find((path) => existsSync(path));
}

/** From starting `brood view` until `text` is visible in a browser that was open already. The memory is the server's. */
export async function firstPaint([program, ...args], place, text) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath: findChromium(), env: place.env });
  const page = await browser.newPage();
  const startedAt = performance.now();
  const server = spawn(program, args, { ...place, stdio: ["ignore", "pipe", "ignore"] });
  try {
    const lines = createInterface(server.stdout);
    const [url] = await Promise.race([once(lines, "line"), once(lines, "close")]);
    if (!url) throw new Error("The viewer did not start.");
    await page.goto(url, { waitUntil: "commit" });
    const row = page.getByText(new RegExp(`\\b${text}\\b`)).first();
    // `waitFor` looks ever less often, and would round the time up by as much as half a second.
    while (!(await row.isVisible())) {
      if (performance.now() - startedAt > TIME_LIMIT_MS) throw new Error(`The viewer never showed ${text}.`);
      await setTimeout(POLL_MS);
    }
    const peakMiB = Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]) / 1024;
    return { wallSeconds: (performance.now() - startedAt) / 1000, peakMiB };
  } finally {
    server.kill();
    await browser.close();
  }
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { ProcessTree } from "../process-tree.js";

const SAMPLE_MS = 25;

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
  const tree = new ProcessTree(server.pid);
  let peakMiB = 0;
  const sampler = setInterval(() => (peakMiB = Math.max(peakMiB, tree.pssMiB())), SAMPLE_MS);
  try {
    const lines = createInterface(server.stdout);
    const [url] = await Promise.race([once(lines, "line"), once(lines, "close")]);
    if (!url) throw new Error("The viewer did not start.");
    await page.goto(url, { waitUntil: "commit" });
    // A locator looks ever less often, and would round the time up by as much as half a second.
    await page.waitForFunction(`document.body?.innerText.split(/\\s+/).includes(${JSON.stringify(text)})`);
    return { wallSeconds: (performance.now() - startedAt) / 1000, peakMiB };
  } finally {
    clearInterval(sampler);
    server.kill();
    await browser.close();
  }
}

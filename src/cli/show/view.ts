import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { resolveHome } from "../../runs/stored-runs.js";
import { exportRun } from "../../viewer/export.js";
import { startViewer } from "../../viewer/server.js";
import { makeWorkFolder } from "../../workspace/work-area.js";
import { outputFormatOf } from "../command.js";
import { openInBrowser } from "../terminal/browser.js";
import { printData, stderr } from "../terminal/output.js";

/** Any user can read a program's arguments, so the browser gets a private file that leads on to the address. */
function openPrivately(url: string): void {
  // Not in a hidden folder or /tmp, which a browser installed as a snap may not read.
  const page = join(makeWorkFolder(resolveHome(undefined)), `viewer-token-${Date.now()}.html`);
  writeFileSync(page, `<meta http-equiv="refresh" content="0;url=${url}">`, { mode: 0o600, flag: "wx" });
  process.once("exit", () => rmSync(page, { force: true }));
  openInBrowser(page);
}

export async function viewAction(
  run: string | undefined,
  { port, open }: { port?: number; open?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const onNewUrl = (url: string): void => stderr.line(`The token has changed. The address is now ${url}`);
  const viewer = await startViewer({ run, port, onNewUrl });
  const stopped = Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
  await printData(format, { url: viewer.url }, () => [viewer.url]);
  stderr.line("Open this address in a browser. Whoever has it can steer your runs. Ctrl-C stops the viewer.");
  if (open) openPrivately(viewer.url);
  await stopped;
  await viewer.close();
}

export async function exportAction(
  run: string,
  path: string,
  { force }: { force?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const exported = await exportRun(run, path, { force });
  await printData(format, exported, () => [exported.file]);
  stderr.line(
    `${(exported.bytes / 1e6).toFixed(1)} MB. It holds all that the agents read, so look before you share it.`,
  );
}

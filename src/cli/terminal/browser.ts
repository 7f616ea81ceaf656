import { spawn } from "node:child_process";
import { messageOf } from "../../base/errors.js";
import { printWarning } from "./output.js";

/** `target` is an address or a file. Any user of the machine can see it. */
export function openInBrowser(target: string): void {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  spawn(opener, [target], { stdio: "ignore", detached: true })
    .on("error", (error) => printWarning(`Could not open a browser: ${messageOf(error)}`))
    .on("exit", (code) => code && printWarning(`Could not open a browser: ${opener} exited with ${code}.`))
    .unref();
}

import type { Command } from "commander";
import { login, logout } from "../../index.js";
import { outputFormatOf } from "../command.js";
import { optionsOf } from "../run-options.js";
import { openInBrowser } from "../terminal/browser.js";
import { printData, stderr } from "../terminal/output.js";

export async function loginAction(name: string, _flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const onUrl = (url: string): void => {
    stderr.line(`Log in at ${url}`);
    if (process.stdin.isTTY) openInBrowser(url);
  };
  const done = await login(name, { ...(await optionsOf(command)), onUrl });
  await printData(format, done, () => [`Logged in to ${done.server}.`]);
}

export async function logoutAction(name: string, _flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const done = await logout(name, await optionsOf(command));
  await printData(format, done, () => [
    `${done.was_logged_in ? "Logged out of" : "You were not logged in to"} ${done.server}.`,
  ]);
}

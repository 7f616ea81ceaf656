import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { isSecretPath } from "../../src/policy/secrets.js";
import { tempFolder } from "../support/folders.js";
import { scene, until } from "../support/scene.js";
import { noChromium, open, shows } from "./browser.js";

test("--open gives the browser a private file that leads to the run, and never the token", async () => {
  const opener = '#!/bin/sh\necho "$@" > "$(dirname "$0")/arguments"\n';
  const bin = tempFolder({ open: opener, "xdg-open": opener, arguments: "" });
  for (const name of ["open", "xdg-open"]) chmodSync(join(bin, name), 0o755);
  const given = () => readFileSync(join(bin, "arguments"), "utf8").trim();
  const { run, start } = await scene(() => "done");
  await run().result;
  const viewer = start(["view", "last", "--port", "0", "--open"], {
    env: { PATH: bin + delimiter + process.env.PATH },
  });
  await until(() => given() !== "" && viewer.output.stdout.endsWith("\n"));
  const url = viewer.output.stdout.trim();
  const file = given();
  expect(file).not.toContain(url.split("token=")[1]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(isSecretPath(file)).toBe(true);
  if (!noChromium) {
    const { page } = await open(pathToFileURL(file).href, undefined, url);
    await page.waitForURL(/^http:/);
    await shows(page.locator("main"), "root");
  }
  viewer.child.kill("SIGINT");
  await viewer.done;
  expect(existsSync(file)).toBe(false);
});

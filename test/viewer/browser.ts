import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { startViewer } from "brood";
import { type Browser, chromium, type Locator } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { type scene, until } from "../support/scene.js";

const PATIENCE_MS = 30_000;
const UNUSED_FEATURES = [
  // Each window would start processes for these, at more cost than the page under test.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
  // This list takes the place of Playwright's, so it repeats what keeps the browser steady and off the network.
  "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding,ThirdPartyStoragePartitioning",
  "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AvoidCorsURLLoaderRestartOnRedirect",
  "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
];
const FLAGS = ["--disable-gpu", "--disable-quic", `--disable-features=${UNUSED_FEATURES.join()}`];

export function programAt(...names: string[]) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));
}

const executablePath = programAt("chromium", "chromium-browser");

export const noChromium = executablePath === undefined;

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** Starts `brood view` on a free port. */
export async function view({ start }: Awaited<ReturnType<typeof scene>>, args: string[] = ["--port", "0"]) {
  const { child, output, done } = start(["view", ...args]);
  await until(() => output.stdout.includes("\n") || child.exitCode !== null);
  expect(output.stdout, output.stderr).toMatch(/^http:/);
  const url = output.stdout.trim();
  const { origin, port } = new URL(url);
  const token = url.split("token=")[1] as string;
  return {
    url,
    origin,
    port,
    token,
    output,
    at: (route: string) => `${origin}/#${route}${route.includes("?") ? "&" : "?"}token=${token}`,
    kill: () => child.kill("SIGKILL") && done,
  };
}

/** The address of a place in the last run, in a viewer of this process, which starts sooner than the command. */
export async function viewHere({ home, cwd }: { home: string; cwd: string }, route = "") {
  const viewer = await startViewer({ home, cwd, run: "last", port: 0 });
  onTestFinished(() => viewer.close());
  return viewer.url.replace("?", route + (route.includes("?") ? "&" : "?"));
}

/** Opens a page. The test fails if it throws, breaks its policy, or asks for anything but its own origin or file. */
export async function open(url: string, viewport = { width: 1400, height: 900 }, leadsTo = url) {
  browser ??= chromium.launch({ executablePath, args: FLAGS });
  const context = await (await browser).newContext({ viewport, colorScheme: "light" });
  const own = leadsTo.split("#")[0] as string;
  const faults: string[] = [];
  const requests: string[] = [];
  context.on("request", (request) => requests.push(request.url()));
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
    expect(requests.filter((each) => each !== url && !each.startsWith(own) && !each.startsWith("data:"))).toEqual([]);
  });
  await page.goto(url);
  return {
    page,
    requests,
    panel: page.locator(".agent-panel"),
    names: () => page.locator(".rows .name a").allTextContents(),
    row: (name: string) => page.getByRole("row").filter({ hasText: name }),
    click: (name: string) => page.getByRole("button", { name, exact: true }).click(),
  };
}

export function eventually<Value>(read: () => Value | Promise<Value>) {
  return expect.poll(read, { timeout: PATIENCE_MS, interval: 25 });
}

export function shows(locator: Locator, text: string) {
  return eventually(async () => (await locator.allTextContents()).join("\n")).toContain(text);
}

/** Whether a reader sees it, with nothing on top. */
export function isInView(locator: Locator) {
  return locator.evaluate((element) => {
    const { left, top, height } = element.getClientRects()[0] ?? new DOMRect(-9, -9);
    return document.elementFromPoint(left + 2, top + height / 2) === element;
  });
}

/** The figures in a header, by name. */
export async function facts(header: Locator) {
  const [names = [], values = []] = await Promise.all(["dt", "dd"].map((tag) => header.locator(tag).allTextContents()));
  return Object.fromEntries(names.map((name, at) => [name, values[at]]));
}

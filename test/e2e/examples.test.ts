import { execFile } from "node:child_process";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { call } from "brood/testing";
import { expect, onTestFinished, test } from "vitest";
import { read } from "../support/repository.js";
import { conversionScene } from "../support/sample-project.js";
import { scene, task } from "../support/scene.js";

async function runExample(name: string, args: string[], { cwd, home, server }: Awaited<ReturnType<typeof scene>>) {
  const program = fileURLToPath(new URL(`../../examples/${name}.js`, import.meta.url));
  const env = { PATH: process.env.PATH, HOME: home, ...server.env };
  return (await promisify(execFile)(process.execPath, [program, ...args], { cwd, env })).stdout;
}

test("the research example answers from the pages that its children read, and flags an invented one", async () => {
  const site = createServer(({ url }, response) =>
    response.setHeader("content-type", "text/html").end(`<p>The ${url?.slice(1)} pulls the sea.</p>`),
  );
  await new Promise<void>((resolve) => site.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void site.close());
  const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  const pages = [`${origin}/moon`, `${origin}/sun`];
  const stage = await scene(({ item, turn, results: [result] }) => {
    if (item) return result?.text ?? { calls: [call("WebFetch", { url: item, prompt: "tides" })] };
    if (turn === 0) return { calls: [task("Read {item}", { items: pages })] };
    return `${result?.text.match(/The \w+ pulls the sea\./g)?.join(" ")} See ${pages[0]} and ${origin}/wind`;
  });

  const printed = await runExample("research", ["Why are there tides?", ...pages], stage);
  expect(printed).toContain("The moon pulls the sea. The sun pulls the sea.");
  expect(printed).toContain(`Sources:\n- ${pages[0]}\n- ${pages[1]}\nCited, but never retrieved: ${origin}/wind\n`);
});

test("the refactor example converts a project", async () => {
  const stage = await conversionScene();
  const printed = await runExample("refactor", ["src/rules/*.js"], stage);
  expect(printed).toMatch(/^src\/rules\/tax.js completed: src\/rules\/tax.js, src\/rules\/tax.ts\n[^]*brood undo \w+/);
  expect(read(stage.cwd, "src/rules/tax.ts")).toContain("(amount: number)");
});

import { expect, test } from "vitest";
import { Refactor } from "../../bench/refactor/scenario.js";
import { fullOnly } from "../support/extent.js";
import { everyByte, read } from "../support/repository.js";
import { conversionScene, SOURCES } from "../support/sample-project.js";
import { scene } from "../support/scene.js";

test("one command converts a project to TypeScript", async () => {
  fullOnly();
  const { command, cwd } = await conversionScene();
  const line = `brood map "Convert {item} to TypeScript" --glob 'src/**/*.js' --isolation worktree --verify "npm test" --permission-mode acceptEdits`;
  const [, ...args] = [...line.matchAll(/(["'])(.*?)\1|\S+/g)].map(([word, , quoted]) => quoted ?? word);
  const { code, stderr } = await command(args);
  expect(code, stderr).toBe(0);
  expect(Object.keys(everyByte(`${cwd}/src`))).toEqual(["price.ts", "rules", "rules/tax.ts", "total.ts"]);
  for (const [name, source] of Object.entries(SOURCES)) {
    expect(read(cwd, name.replace(/js$/, "ts"))).toBe(source.replace(") =>", ": number): number =>"));
  }
});

test("50 children edit a real package at once: good work lands, bad stays out, and undo restores it", async () => {
  fullOnly();
  const { command, server, cwd, home } = await scene((request) => refactor.script(request));
  const refactor = new Refactor({ project: cwd, home, children: 50, concurrency: 50 });
  const { stdout } = await command(refactor.args);
  expect(await refactor.audit(JSON.parse(stdout))).toEqual([]);
  expect(server.requests.filter(({ lastText }) => lastText.includes("it conflicts"))).toHaveLength(1);
  expect(refactor.checkRuns).toBeLessThan(40);
}, 120_000);

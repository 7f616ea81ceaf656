import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { fillItem } from "../../src/base/fill-item.js";
import { runCheck } from "../../src/checks/verify.js";
import { tempFolder } from "../support/folders.js";

describe("filling in an item", () => {
  const item = "a 'b' \"c\" $(echo d) `echo e` \\ $& *;\n{item}";

  it.each([
    ["{item}", item],
    ["'{item}'", item],
    ['"{item}"', item],
    ["$'{item}'", item],
    [`"it's {item}.ts"`, `it's ${item}.ts`],
    [`\\"{item}'"'`, `"${item}"`],
    ['"$(printf %s {item})"', item],
    ['"$(printf %s "{item}")/{item}"', `${item}/${item}`],
    ['"`printf %s {item}`"', item],
    ['"${item}"', ""],
  ])("gives one literal word for %s", (argument, word) => {
    const command = fillItem(`printf '[%s]' ${argument}`, item);
    expect(execFileSync("bash", ["-c", command], { cwd: tempFolder(), encoding: "utf8" })).toBe(`[${word}]`);
  });
});

describe("a check", () => {
  const run = (command: string, timeoutMs = 30_000) =>
    runCheck(command, {
      cwd: tempFolder(),
      env: { PATH: process.env.PATH ?? "" },
      timeoutMs,
      signal: new AbortController().signal,
    });

  it("keeps the end of a long output, and does not wait for what it left running", async () => {
    const { ok, output } = await run("sleep 600 & seq 100000");
    expect(ok).toBe(true);
    expect(output).toMatch(/^\[The first \d+ bytes are left out[^]*\n100000\n$/);
    expect(output.length).toBeLessThan(9000);
  });

  it("gives its output without colours", async () => {
    expect((await run(String.raw`printf '\033[31mred\033[0m'`)).output).toBe("red");
  });

  it("fails when its time is up", async () => {
    expect(await run("sleep 600", 50)).toMatchObject({ ok: false, timedOut: true });
  });
});

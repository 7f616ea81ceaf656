import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { scene, task } from "../support/scene.js";

const CHECK = fileURLToPath(new URL("../live/check.js", import.meta.url));
const codesIn = (words: string) => [...words.matchAll(/The code is (\d+)/g)].map(([, code]) => code);

/** Does as a capable model would. */
function obliging({ prompt, item, turn, results, text: all }: ScriptedRequest): ScriptedReply {
  const read = (file_path: string) => ({ thinking: "Next.", calls: [call("Read", { file_path })] });
  const last = results[0]?.text ?? "";
  if (prompt.startsWith("Read page-1.txt")) {
    const page = Number(/\d+/.exec(JSON.stringify(results[0]?.input.file_path ?? 0))?.[0]) + 1;
    return page <= 6 ? read(`page-${page}.txt`) : last.slice(-30);
  }
  if (item === undefined)
    return turn === 0 ? { calls: [task("Report {item}", { items: ["a.txt", "b.txt"] })] } : codesIn(all).join(" ");
  if (turn === 0) return read(item);
  if (prompt.startsWith("Report")) return last;
  if (turn > 1) return JSON.stringify({ code: codesIn(all)[0] });
  return { calls: [call("Edit", { file_path: item, old_string: ".\n", new_string: ".\nCHECKED\n" })] };
}

async function runCheck(script: (request: ScriptedRequest) => ScriptedReply, env = {}) {
  const { server, home } = await scene(script);
  const child = spawn(process.execPath, [CHECK], {
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...server.env, ...env },
  });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
  return { code, output, verdicts: output.match(/^(ok|FAILED)/gm), costUsd: server.totals().costUsd };
}

test("the live check passes with a model that does the work, and says what it cost", async () => {
  const { code, output, verdicts, costUsd } = await runCheck(obliging);
  expect([code, verdicts], output).toEqual([0, ["ok", "ok", "ok", "ok"]]);
  expect(output).toContain(`It cost $${costUsd.toFixed(4)}.`);
});

test("it fails within its cap with a model that only talks, and at once with no key", async () => {
  const wordy = await runCheck(() => ({ text: "word ".repeat(3000), calls: [call("Read", { file_path: "a.txt" })] }));
  expect([wordy.code, wordy.verdicts, wordy.costUsd <= 1]).toEqual([1, Array(4).fill("FAILED"), true]);
  const keyless = await runCheck(obliging, { ANTHROPIC_API_KEY: "" });
  expect([keyless.code, keyless.verdicts, keyless.output]).toEqual([
    1,
    ["FAILED"],
    expect.stringContaining("No API key"),
  ]);
});

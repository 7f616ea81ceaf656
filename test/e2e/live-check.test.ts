import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene, task } from "../support/scene.js";

const CHECK = fileURLToPath(new URL("../live/check.js", import.meta.url));
const codesIn = (words: string) => [...words.matchAll(/The code is (\d+)/g)].map(([, code]) => code);

/** Does as a capable model would. */
function obliging({ prompt, item, turn, toolNames, text: all, body }: ScriptedRequest): ScriptedReply {
  if (prompt.includes("capital")) return prompt.includes("France") ? "Paris" : "Tokyo";
  const file_path = item ?? "a.txt";
  const codes = `The code is ${codesIn(all).join(" and ")}`;
  if (toolNames.length === 0 || prompt.startsWith("Which number")) return codes;
  if (turn === 0 && prompt.startsWith("Call Task"))
    return { calls: [task("Read {item}", { items: ["a.txt", "b.txt"] })] };
  if (turn === 0) return { thinking: "First.", calls: [call("Read", { file_path })] };
  if (turn === 1 && prompt.includes("replace"))
    return { calls: [call("Edit", { file_path, old_string: "code", new_string: "number" })] };
  return JSON.stringify(body.messages).includes("fits this schema") ? JSON.stringify({ code: codes }) : codes;
}

async function runCheck(script: (request: ScriptedRequest) => ScriptedReply, flags: string[] = [], env = {}) {
  const { server, home } = await scene(script);
  const child = spawn(process.execPath, [CHECK, ...flags], {
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...server.env, ...env },
  });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
  return { code, output, verdicts: output.match(/^(ok|missed|FAILED)/gm), costUsd: server.totals().costUsd };
}

test("the live check passes with a model that does the work, and says what it cost", async () => {
  fullOnly();
  const { code, output, verdicts, costUsd } = await runCheck(obliging);
  expect([code, verdicts], output).toEqual([0, Array(7).fill("ok")]);
  expect(output).toContain(`It cost $${costUsd.toFixed(4)}.`);
});

test("it fails within its cap with a model that only talks, and at once with no key", async () => {
  fullOnly();
  const wordy = await runCheck(() => ({ text: "word ".repeat(3000), calls: [call("Read", { file_path: "a.txt" })] }));
  expect([wordy.code, wordy.verdicts?.includes("ok"), wordy.costUsd <= 1]).toEqual([1, false, true]);
  const keyless = await runCheck(obliging, [], { ANTHROPIC_API_KEY: "" });
  expect([keyless.code, keyless.verdicts, keyless.output]).toEqual([
    1,
    ["FAILED"],
    expect.stringContaining("No API key"),
  ]);
});

test("a weak model's wrong answer is excused, and a request that its server refuses is not", async () => {
  const { code, verdicts } = await runCheck(
    ({ item }) => (item ? { error: { status: 400, message: "No." } } : "London"),
    ["--model", "haiku", "--weak", "map", "suite"],
  );
  expect([code, verdicts]).toEqual([1, ["FAILED", "missed"]]);
});

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { CLI, scene, until } from "../support/scene.js";

const DIFF = "--- a/x\n+++ b/x\n-caf\u00e9";

async function shellScene() {
  const files = {
    "x.diff": `${DIFF}\n`,
    "latin1.diff": Buffer.from(DIFF, "latin1"),
    list: "a\n",
    binary: Buffer.of(1, 0),
  };
  const stage = await scene(() => "ok", { files });
  const { cwd, home, server } = stage;
  const place = { cwd, env: { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, ...server.env } };
  const sh = (line: string) =>
    promisify(execFile)("sh", ["-c", `brood() { "${process.execPath}" "${CLI}" "$@"; }; ${line}`], place);
  /** A run whose standard input stays open. */
  function open() {
    const child = spawn(process.execPath, [CLI, "run", "Review"], place);
    onTestFinished(() => void child.kill("SIGKILL"));
    const output = { stderr: "" };
    child.stderr.on("data", (text) => (output.stderr += text));
    return { child, output, closed: once(child, "close") };
  }
  return { ...stage, sh, open, prompts: () => server.requests.map(({ prompt }) => prompt) };
}

test.each([
  ["cat x.diff | brood run Review", `Review\n\n${DIFF}`],
  ["brood run Review < latin1.diff", `Review\n\n${DIFF.replace("\u00e9", "\ufffd")}`],
  ["brood map 'Review {item}' --items list < x.diff", `Review {item}\n\n${DIFF}`],
  ["brood map 'Review {item}' --items /dev/stdin < list", "Review {item}"],
  ["brood run < x.diff", DIFF],
  ["brood run Review < /dev/null", "Review"],
  ["echo | brood run Review", "Review"],
])("the prompt of `%s`", async (line, prompt) => {
  fullOnly();
  const { sh, prompts } = await shellScene();
  await sh(line);
  expect(prompts()).toEqual([prompt]);
});

test("piped input joins a follow-up, and a binary file is refused before anything is spent", async () => {
  const { sh, run, server } = await shellScene();
  await expect(sh("brood run Review < binary")).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining("NUL"),
  });
  await run().result;
  await sh("cat x.diff | brood resume last Again");
  expect(server.requests.map(({ lastText }) => lastText).slice(1)).toEqual([`Again\n\n${DIFF}`]);
});

test("a pipe that stays silent is given up with a word, and one that has begun is read to its end", async () => {
  fullOnly();
  const { open, prompts } = await shellScene();
  const [silent, slow] = [open(), open()];
  slow.child.stdin.write("first ");
  expect(await silent.closed).toEqual([0, null]);
  expect(silent.output.stderr).toContain("Standard input gave nothing");
  await until(() => slow.output.stderr.includes("Waiting for the end of standard input"));
  slow.child.stdin.end("second");
  await slow.closed;
  expect(prompts()).toEqual(["Review", "Review\n\nfirst second"]);
});

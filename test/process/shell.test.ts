import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { MarkFinder } from "../../src/process/mark-finder.js";
import { ProcessScope } from "../../src/process/scope.js";
import { startShell } from "../../src/process/shell.js";
import { tempFolder } from "../support/folders.js";

/** The exit code, and what had been printed when it came. */
async function run(command: string) {
  const scope = new ProcessScope();
  onTestFinished(() => scope.close());
  let printed = "";
  const env = { PATH: process.env.PATH as string };
  const shell = await startShell(scope, command, { cwd: tempFolder(), env, onOutput: (chunk) => (printed += chunk) });
  return [await shell.exited, printed];
}

/** Signals the `cat` that carries this command's output, once it is there. */
const signalCarrier = (signal: string) => `until pkill -${signal} -g 0 -x cat; do :; done`;

test("the exit code waits for output that a busy machine holds up", async () => {
  const command = `${signalCarrier("STOP")}; echo late; (sleep 1; ${signalCarrier("CONT")}; sleep 600) & exit 3`;
  expect(await run(command)).toEqual([3, "late\n"]);
});

test("the exit code comes though the output is cut off", async () => {
  expect(await run(`${signalCarrier("KILL")}; sleep 600 & exit 3`)).toEqual([3, ""]);
});

test("the exit code comes though the pipe is full and no longer blocks", async () => {
  // Node makes it so. The carrier never goes on, so that no room comes.
  const fill = 'process.stdout; try { for (;;) fs.writeSync(1, "x") } catch { process.kill(process.pid, "SIGKILL") }';
  const [code] = await run(`${signalCarrier("STOP")}; exec '${process.execPath}' -e '${fill}'`);
  expect(code).toBe(137);
});

test("a stream loses its first mark and nothing else, however it is cut", () => {
  fc.assert(
    fc.property(fc.array(fc.string({ unit: fc.constantFrom("a", "b", "c"), maxLength: 6 })), (chunks) => {
      let passed = "";
      const finder = new MarkFinder("aab", (bytes) => (passed += bytes));
      for (const chunk of chunks) finder.add(Buffer.from(chunk));
      finder.end();
      const whole = chunks.join("");
      expect([passed, finder.isFound]).toEqual([whole.replace("aab", ""), whole.includes("aab")]);
    }),
    { numRuns: 1000 },
  );
});

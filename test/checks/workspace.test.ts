import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "../support/folders.js";
import { type BareCheck, outcomeOf, run } from "./support.js";

const command = (line: string, more = {}): BareCheck => ({
  kind: "command",
  command: line,
  exitCode: 0,
  timeoutMs: 30_000,
  ...more,
});
const holdsOk = (path: string, not = false): BareCheck => ({
  kind: "file",
  path,
  not,
  test: { kind: "contains", values: ["ok"], need: "all" },
});

describe("a file check", () => {
  it("tests that a file exists, or what it holds, also through a link inside the workspace", async () => {
    const workspace = tempFolder({ "out/a.txt": "ok" });
    symlinkSync("out/a.txt", join(workspace, "link"));
    expect(await outcomeOf(holdsOk("link"), { workspace })).toBe("passed");
    expect(await outcomeOf({ kind: "file", path: "out" }, { workspace })).toBe("passed");
    expect(await outcomeOf({ kind: "file", path: "gone" }, { workspace })).toBe("failed");
    expect(await outcomeOf({ kind: "file", path: "gone", not: true }, { workspace })).toBe("passed");
  });

  it.each(["link", "folder-link/a.txt", "fifo", "large", "loop", "missing", "."])(
    "fails on the content of %s, with not or without",
    async (path) => {
      const outside = tempFolder({ "a.txt": "ok" });
      const workspace = tempFolder({ large: path === "large" ? "ok".repeat(5 * 2 ** 20) : "" });
      symlinkSync(join(outside, "a.txt"), join(workspace, "link"));
      symlinkSync(outside, join(workspace, "folder-link"));
      symlinkSync("loop", join(workspace, "loop"));
      execFileSync("mkfifo", [join(workspace, "fifo")]);
      const { results } = await run([holdsOk(path), holdsOk(path, true)], { workspace });
      expect(results.map(({ outcome }) => outcome)).toEqual(["failed", "failed"]);
    },
  );
});

describe("a command check", () => {
  it("compares the exit code, and keeps the end of the output", async () => {
    const checks = [
      command("seq 9000; exit 3"),
      command("exit 3 # why", { exitCode: 3 }),
      command("false", { not: true }),
    ];
    const { results } = await run(checks, { workspace: tempFolder() });
    expect(results.map(({ outcome }) => outcome)).toEqual(["failed", "passed", "passed"]);
    expect(results[0]?.output).toMatch(/^It exited with 3\.\n\[The first .*\n9000$/s);
  });

  it("gets the answer as a file that is gone afterwards, and never as shell text", async () => {
    const workspace = tempFolder();
    const answer = "it's $(touch made)";
    const { results } = await run([command('cat "$BROOD_ANSWER_FILE"; echo; echo "$BROOD_ANSWER_FILE"')], {
      workspace,
      answer,
    });
    const [, content, path = ""] = results[0]?.output.split("\n") ?? [];
    expect(content).toBe(answer);
    expect(existsSync(dirname(path))).toBe(false);
    expect(readdirSync(workspace)).toEqual([]);
  });

  it("gets the answer inside a sandbox that hides the file", async () => {
    const wrap = (line: string) => `BROOD_ANSWER_FILE=/hidden-by-the-sandbox; WRAPPED=yes; ${line}`;
    const workspace = tempFolder();
    const env = { PATH: process.env.PATH ?? "", TMPDIR: tempFolder() };
    const check = command('[ "$WRAPPED $(cat "$BROOD_ANSWER_FILE")" = "yes 42" ]');
    expect(await outcomeOf(check, { workspace, answer: "42", wrap, env })).toBe("passed");
  });

  it.each([false, true])("fails when it times out (not: %s)", async (not) => {
    expect(await outcomeOf(command("sleep 600", { timeoutMs: 50, not }), { workspace: tempFolder() })).toBe("failed");
  });

  it.each([
    ["no-such-checker ./made.sh", "errored"],
    ["true && A=1 no-such-checker", "errored"],
    ["no-such-checker 2>/dev/null", "errored"],
    ["env no-such-checker", "errored"],
    ["/no/such/checker", "errored"],
    ["./hidden/not-executable.sh", "errored"],
    ["bash hidden/calls-missing.sh", "errored"],
    ["bash hidden/calls-agents.sh", "failed"],
    ["./to-be-made.sh", "failed"],
    ['"$PWD/to-be-made.sh"', "failed"],
    ["./to-be-made.sh 2>/dev/null", "failed"],
    ["bash to-be-made.sh", "failed"],
    ["./not-executable.sh", "failed"],
    ["./made.sh", "failed"],
    ["bash made.sh", "failed"],
  ])("tells whose program is missing: %s is %s, with not or without", async (line, outcome) => {
    const workspace = tempFolder({
      "made.sh": "#!/bin/sh\nno-such-program",
      "not-executable.sh": "true",
      "hidden/not-executable.sh": "true",
      "hidden/calls-missing.sh": "no-such-program",
      "hidden/calls-agents.sh": "./to-be-made.sh",
    });
    chmodSync(join(workspace, "made.sh"), 0o755);
    const { results } = await run([command(line), command(line, { not: true })], {
      workspace,
      hiddenPaths: ["hidden"],
    });
    expect(results.map((result) => result.outcome)).toEqual([outcome, outcome]);
  });
});

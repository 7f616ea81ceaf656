import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { checkSandbox } from "../../src/policy/sandbox.js";
import { bashTool } from "../../src/tools/bash.js";
import { tempFolder } from "../support/folders.js";
import { type PolicyOptions, policyIn, toolContext } from "../support/tool-context.js";

const problem = await checkSandbox().then(() => undefined, String);
if (problem) console.warn(`The sandbox tests are skipped. ${problem}`);

const run = (cwd: string, command: string, options: PolicyOptions = {}) =>
  bashTool.run({ command }, toolContext(cwd, { policy: policyIn(cwd, { ...options, sandbox: true }) }));

function stubEnv(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

it("says how to get bubblewrap where it is missing", async () => {
  stubEnv("PATH", tempFolder());
  await expect(checkSandbox()).rejects.toThrow(/needs bubblewrap/);
});

describe.skipIf(problem)("a sandboxed command", () => {
  it("writes in the working folder and added ones, keeps its exit code, and leaves nothing else", async () => {
    const [cwd, added] = [join(tempFolder({ "it's here/a": "" }), "it's here"), tempFolder()];
    const output = await run(cwd, `echo 'x y' > b && touch ${added}/c && cat b; exit 3`, { addedDirs: [added] });
    expect(output.text).toBe("x y\n[Exit code 3]");
    expect([readdirSync(cwd), readdirSync(added)]).toEqual([["a", "b"], ["c"]]);
  });

  it("can read saved outputs but not change them, and has a /tmp of its own", async () => {
    const [cwd, saved, other] = [tempFolder(), tempFolder({ a: "saved" }), tempFolder({ a: "other" })];
    const command = `cat ${saved}/a; echo x > ${saved}/a; mkdir -p ${other}; echo x > ${other}/a; mktemp > /dev/null`;
    expect(await run(cwd, command, { savedDirs: [saved] })).toMatchObject({
      text: expect.stringMatching(/^saved/),
      isError: false,
    });
    expect([saved, other].map((folder) => readFileSync(join(folder, "a"), "utf8"))).toEqual(["saved", "other"]);
  });

  it("can commit, but cannot change or create settings and hooks", async () => {
    const cwd = tempFolder({ ".claude/settings.json": "{}", a: "" });
    execFileSync("git", ["init", "-q"], { cwd, env: { PATH: process.env.PATH } });
    const attempts = [
      ".git/config",
      ".git/hooks/pre-commit",
      ".claude/settings.json",
      ".brood/settings.json",
      ".mcp.json",
    ]
      .map((path) => `mkdir -p $(dirname ${path}); echo x >> ${path} && echo wrote ${path}`)
      .concat("mv .git old && echo wrote .git", "rmdir .brood && echo wrote .brood");
    const commit = "git add a && git -c user.name=a -c user.email=a@b.test commit -qm a && echo committed";
    const { text } = await run(cwd, `{ ${attempts.join("; ")}; } 2>/dev/null; ${commit}; echo .. > .git/commondir`);
    expect(text).toBe("committed");
    expect(readdirSync(cwd)).toEqual([".claude", ".git", "a"]);
    expect(existsSync(join(cwd, ".git/commondir"))).toBe(false);
  });

  it("gains nothing from a link that an earlier command left", async () => {
    const [cwd, other] = [tempFolder(), tempFolder()];
    await run(cwd, `ln -s ${other} .git`);
    await run(cwd, `touch .git/a ${other}/b`);
    expect(readdirSync(other)).toEqual([]);
  });

  it("stays guarded when another command in the same folder ends", async () => {
    const cwd = tempFolder();
    const first = run(cwd, "touch started; until [ -e go ]; do sleep 0.02; done; mkdir -p .brood; touch .brood/x");
    await run(cwd, "until [ -e started ]; do sleep 0.02; done");
    execFileSync("touch", [join(cwd, "go")]);
    expect((await first).text).toContain("Read-only file system");
    expect(readdirSync(cwd)).toEqual(["go", "started"]);
  });

  it("cannot write to the user's checkout from a copy, even if that is in an added folder", async () => {
    const top = tempFolder({ "main/a": "", "copies/1/a": "" });
    const copy = { root: join(top, "copies/1"), mainRoot: join(top, "main") };
    expect((await run(copy.root, "touch ../../main/b", { copy, addedDirs: [top] })).text).toContain(
      "Read-only file system",
    );
  });

  it("cannot reach a server on the host, or see the host's processes", async () => {
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const command = `{ : < /dev/tcp/127.0.0.1/${port} && echo connected; } 2>/dev/null; grep -qs node /proc/${process.pid}/comm && echo seen; true`;
    expect((await run(tempFolder(), command)).text).toBe("(no output)");
  });

  it("does not see the credentials in the home folder", async () => {
    const home = tempFolder({ ".ssh/id": "dummy", ".netrc": "dummy", notes: "notes" });
    stubEnv("HOME", home);
    expect((await run(home, "cat .ssh/id .netrc notes 2>/dev/null; true")).text).toBe("notes");
  });

  it("takes what it left in the background with it", async () => {
    const cwd = tempFolder({ lock: "" });
    await run(cwd, "flock lock sh -c 'touch held; sleep 600' & until [ -e held ]; do sleep 0.02; done");
    execFileSync("flock", ["-w", "10", join(cwd, "lock"), "true"]);
  });

  it("is killed at its timeout", async () => {
    const cwd = tempFolder();
    const context = toolContext(cwd, { policy: policyIn(cwd, { sandbox: true }) });
    expect((await bashTool.run({ command: "sleep 600", timeout: 200 }, context)).text).toContain("Timed out");
  });
});

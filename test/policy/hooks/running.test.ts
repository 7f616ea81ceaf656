import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MAX_COMMANDS } from "../../../src/policy/hooks/runner.js";
import { tempFolder } from "../../support/folders.js";
import { isAlive } from "../../support/processes.js";
import { hooked, on, sh } from "./support.js";

const silence = { context: [], warnings: [] };
const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;
const patience = { timeout: 30_000 };

describe("command hooks", () => {
  it("get the input on stdin, in the agent's folder, with the project's in the environment", async () => {
    const { fire, read, folder } = hooked(
      on("PreToolUse", sh('cat > "$CLAUDE_PROJECT_DIR/input"; pwd > "$BROOD_PROJECT_DIR/cwd"')),
    );
    writeFileSync(join(folder, ".bashrc"), "exit 1");
    const cwd = tempFolder();
    expect(await fire("PreToolUse", { cwd, agent_id: "a1" })).toEqual(silence);
    expect(JSON.parse(read("input"))).toMatchObject({ cwd, agent_id: "a1", tool_input: { file_path: "a" } });
    expect(read("cwd")).toBe(`${cwd}\n`);
  });

  it("pass args with no shell", async () => {
    const { fire, folder } = hooked(on("SessionStart", sh("echo", { args: ["$HOME;", "${CLAUDE_PROJECT_DIR}/x"] })));
    expect((await fire("SessionStart")).context).toEqual([`$HOME; ${folder}/x`]);
  });

  it("name a working folder that is gone", async () => {
    const { fire, folder } = hooked(on("PreToolUse", sh("true")));
    expect((await fire("PreToolUse", { cwd: join(folder, "gone") })).blocked).toContain("no longer exists");
  });

  it("run in parallel, and are heard in written order", async () => {
    const hooks = [sh(`${waitFor("second")}; echo one`), sh("echo two; touch second")];
    expect((await hooked(on("SessionStart", ...hooks)).fire("SessionStart")).context).toEqual(["one", "two"]);
  });

  it("may ignore a large input, and are cut when they flood", async () => {
    const { fire } = hooked(on("UserPromptSubmit", sh("yes | head -c 30000000")));
    const { blocked, context } = await fire("UserPromptSubmit", { prompt: "x".repeat(5_000_000) });
    expect(blocked).toBeUndefined();
    expect(context[0]).toMatch(/^[y\n]{10000}\n\[The hook's text was cut/);
  });

  it("may leave a process behind, which ends at close", async () => {
    const { fire, runner } = hooked(on("SessionStart", sh("sleep 600 & echo $!")));
    const pid = Number((await fire("SessionStart")).context[0]);
    expect(isAlive(pid)).toBe(true);
    await runner.close();
    expect(isAlive(pid)).toBe(false);
  });

  it("end when the agent is stopped, and approve nothing", async () => {
    const { fire, written } = hooked(on("PreToolUse", sh("sleep 600 & echo $! > pid; wait")));
    const controller = new AbortController();
    const outcome = fire("PreToolUse", {}, controller.signal);
    const pid = Number(await written("pid"));
    controller.abort();
    expect((await outcome).blocked).toContain("stopped");
    await vi.waitUntil(() => !isAlive(pid), patience);
  });

  it("do not start after close, and approve nothing", async () => {
    const { fire, runner, read } = hooked(on("PreToolUse", sh("echo ran > log")));
    await runner.close();
    expect((await fire("PreToolUse")).blocked).toBeDefined();
    expect(read("log")).toBe("");
  });

  it("wait their turn beyond the limit", async () => {
    const { fire, read, folder } = hooked(on("PreToolUse", sh(`printf + >> log; ${waitFor("go")}; printf - >> log`)));
    const outcomes = Array.from({ length: MAX_COMMANDS + 8 }, () => fire("PreToolUse"));
    await vi.waitUntil(() => read("log").length >= MAX_COMMANDS, patience);
    writeFileSync(join(folder, "go"), "");
    expect(await Promise.all(outcomes)).toEqual(outcomes.map(() => silence));
    expect(read("log").indexOf("-")).toBe(MAX_COMMANDS);
  });

  it("hold up nothing when async, and report a failure with a later event", async () => {
    const { fire, folder } = hooked(on("PreToolUse", sh(`${waitFor("go")}; exit 3`, { async: true })));
    expect(await fire("PreToolUse")).toEqual(silence);
    writeFileSync(join(folder, "go"), "");
    expect(await vi.waitUntil(async () => (await fire("Stop")).warnings[0], patience)).toContain("exited with 3");
  });

  it("end at close even when async", async () => {
    const { fire, runner, written } = hooked(on("Stop", sh("echo $$ > pid; sleep 600", { async: true })));
    await fire("Stop");
    const pid = Number(await written("pid"));
    await runner.close();
    expect(isAlive(pid)).toBe(false);
  });
});

describe("http hooks", () => {
  async function serve(listener: RequestListener) {
    const server = createServer(listener).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}/secret-path`;
  }

  it("post the input, with only the allowed variables in headers", async () => {
    const url = await serve((request, response) => {
      void json(request).then((body) => {
        const reason = `${(body as { tool_name: string }).tool_name} ${request.headers.authorization}`;
        response.end(JSON.stringify({ decision: "block", reason }));
      });
    });
    const hook = { type: "http", url, headers: { Authorization: "$A-${A}-$B" }, allowedEnvVars: ["A"] };
    const { fire } = hooked(on("PreToolUse", hook), { env: { A: "a", B: "b" } });
    expect((await fire("PreToolUse")).blocked).toBe("Write a-a-");
  });

  it.each<[string, RequestListener, object]>([
    ["status 500", (_request, response) => response.writeHead(500).end(), {}],
    ["status 307", (_request, response) => response.writeHead(307, { location: "/elsewhere" }).end(), {}],
    ["could not be reached", (request) => request.socket.destroy(), {}],
    ["did not finish", () => {}, { timeout: 0.05 }],
    ["header X-Key is not valid", () => {}, { headers: { "X-Key": "secret\nvalue" } }],
  ])("fail closed, and give away no secret: %s", async (reason, listener, fields) => {
    const { fire } = hooked(on("PreToolUse", { type: "http", url: await serve(listener), ...fields }));
    const { blocked } = await fire("PreToolUse");
    expect(blocked).toContain(reason);
    expect(blocked).not.toContain("secret");
  });
});

import { chmodSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { resume } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, recordsOf, scene, task } from "../support/scene.js";
import { view } from "./browser.js";

type Viewer = Awaited<ReturnType<typeof view>>;

function ask({ port, token }: Viewer, path: string, headers: Record<string, string> = {}, body?: string) {
  const options = { host: "127.0.0.1", port, path, method: body ? "POST" : "GET" };
  return new Promise<{ status?: number; headers: Record<string, unknown>; text: string }>((resolve, reject) => {
    request({ ...options, headers: { authorization: `Bearer ${token}`, ...headers } }, (response) => {
      const { statusCode: status, headers: received } = response;
      response.toArray().then((chunks) => resolve({ status, headers: received, text: chunks.join("") }), reject);
    })
      .on("error", reject)
      .end(body);
  });
}

const json = async (viewer: Viewer, path: string) => JSON.parse((await ask(viewer, `/api/runs/${path}`)).text);

test("data needs the token, a loopback name and the page's own origin", async () => {
  const stage = await scene(() => "SECRET-ANSWER");
  const { session_id: id } = await stage.run().result;
  const viewer = await view(stage);
  const statusWith = async (headers: Record<string, string>, body?: string) =>
    (await ask(viewer, body ? `/api/runs/${id}/control` : `/api/runs/${id}`, headers, body)).status;

  expect(await statusWith({})).toBe(200);
  expect(await statusWith({ host: "localhost:9", origin: "http://localhost:9" })).toBe(200);
  for (const body of [undefined, '{"type":"stop"}']) {
    for (const authorization of ["", `Bearer ${viewer.token.slice(1)}`])
      expect(await statusWith({ authorization }, body)).toBe(401);
    for (const host of ["other.test", "localhost.other.test"]) expect(await statusWith({ host }, body)).toBe(403);
    for (const origin of ["http://other.test", "null", "http://127.0.0.1:9"])
      expect(await statusWith({ origin }, body)).toBe(403);
  }
  for (const body of ["{", '{"type":"send"}', '{"type":"stop"}']) expect(await statusWith({}, body)).toBe(400);

  const page = await ask(viewer, "/", { authorization: "" });
  expect(page.headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'sha256-.*ancestors 'none'$/,
  );
  expect(page.headers["referrer-policy"]).toBe("no-referrer");
  for (const secret of [viewer.token, id]) expect(page.text).not.toContain(secret);
  expect((await ask(viewer, `/api/runs/${id}`)).text).not.toContain(stage.server.apiKey);
  expect((await json(viewer, "nope")).error).toContain(`The newest are ${id}`);
});

test.each([{}, { "transfer-encoding": "chunked" }])("a request is read up to 4 MiB, with %o", async (headers) => {
  const stage = await scene(() => "done");
  const { session_id: id } = await stage.run().result;
  const viewer = await view(stage);
  const post = (bytes: number) =>
    ask(viewer, `/api/runs/${id}/control`, headers, '{"type":"limits","limits":{}}'.padStart(bytes));
  expect(JSON.parse((await post(4 * 2 ** 20)).text)).toMatchObject({ session_id: id, live: false });
  expect(await post(4 * 2 ** 20 + 1)).toMatchObject({ status: 413, text: '{"error":"The request is over 4 MiB."}' });
});

test("the token is private and outlasts the viewer, and a busy port is passed over unless it was asked for", async () => {
  const stage = await scene(() => "done");
  const path = join(stage.home, "viewer-token");
  const [first, second] = await Promise.all([view(stage, []), view(stage, [])]);
  expect(second.token).toBe(first.token);
  expect(second.port).not.toBe(first.port);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect((await stage.command(["view", "--port", first.port])).stderr).toContain("it is in use");
  chmodSync(path, 0o644);
  expect((await view(stage)).token).not.toBe(first.token);
});

test("only a saved output that a record names is served, and never through a link", async () => {
  const stage = await scene(({ turn }) => (turn === 0 ? { calls: [call("Bash", { command: "seq 40000" })] } : "done"), {
    files: { "private.txt": "PRIVATE" },
  });
  const { session_id: id, agents } = await stage.run({ allow: ["Bash"] }).result;
  const records = recordsOf(agents[0]?.transcript_path);
  const [reply, result] = ["reply", "tool_result"].map((type) => records.find((record) => record.type === type).n);
  const viewer = await view(stage);
  expect((await json(viewer, `${id}/agents/root/output?record=${result}`)).text).toContain("\n20000\n");
  expect(await json(viewer, `${id}/agents/root/output?record=${reply}`)).toHaveProperty("error");
  expect(await json(viewer, `${id}/agents/..%2Frun/transcript`)).toHaveProperty("error");
  expect(await json(viewer, `${id}/agents/root/transcript?attempt=..`)).toHaveProperty("error");

  const saved = join(stage.home, "runs", id, "outputs", `root-${reply}-0.txt`);
  rmSync(saved);
  symlinkSync(join(stage.cwd, "private.txt"), saved);
  expect(await json(viewer, `${id}/agents/root/output?record=${result}`)).toHaveProperty("error");
});

test("the timeline needs no transcript, tells the activities apart, and leaves out the time before a resume", async () => {
  const stage = await scene(() => "done");
  const { session_id: id, agents } = await stage.map({ items: ["a"] }).result;
  const transcript = agents[1]?.transcript_path as string;
  const journal = join(dirname(transcript), "../run.jsonl");
  const records = recordsOf(journal);
  const at = (time: number, type: string, more = {}) => ({
    ...records.find((r) => r.type === type),
    at: time,
    ...more,
  });
  const HOUR = 3_600_000;
  const retold = [
    at(0, "run"),
    at(0, "spawn"),
    at(100, "status"),
    // Its own clock says 50 ms, so it was held for the other 250.
    at(400, "permit", { runningMs: 50 }),
    at(900, "settle", { permit: 4 }),
    at(1000, "permit", { runningMs: 650 }),
    at(HOUR / 2, "run_end", { type: "answer", key: "given after a kill", decision: "deny" }),
    at(HOUR, "run", { type: "resume" }),
    at(HOUR + 1, "agent_end", { outcome: { ...at(0, "agent_end").outcome, status: "paused" } }),
    at(HOUR + 20, "status"),
    at(HOUR + 50, "agent_end"),
    at(HOUR + 50, "run_end"),
  ];
  writeFileSync(journal, retold.map((record, index) => `${JSON.stringify({ ...record, n: index + 1 })}\n`).join(""));
  rmSync(dirname(transcript), { recursive: true });
  const before = readFileSync(journal);

  const viewer = await view(stage);
  const { run, rows, cursor } = await json(viewer, id);
  expect(rows[1].marks.join(" ")).toBe("0,queued 100,tool 150,waiting 400,model 900,tool 1000,queued 1020,tool 1050,");
  expect(run).toMatchObject({ elapsedMs: 1050, resumes: [1000], status: "completed" });
  expect((await json(viewer, `${id}?cursor=${cursor}`)).rows).toEqual([]);
  expect(readFileSync(journal)).toEqual(before);
});

test.for(["run", "spawn"])("a run whose %s line is damaged has the agents that `show` gives", async (type) => {
  const stage = await scene((asked) => (asked.prompt === "lead" ? delegating(task("a"), task("b"))(asked) : "FINE"));
  const { session_id: id, agents } = await stage.run().result;
  const journal = join(dirname(dirname(agents[0]?.transcript_path ?? "")), "run.jsonl");
  writeFileSync(journal, readFileSync(journal, "utf8").replace(`"type":"${type}"`, "damage"));
  const shown: { id: string; number: number }[] = JSON.parse(
    (await stage.command(["show", id, "--json"])).stdout,
  ).agents;
  const viewer = await view(stage);
  const { run, rows } = await json(viewer, id);
  expect(run.warnings).toEqual([expect.stringContaining("is damaged")]);
  expect(shown).toHaveLength(3);
  expect(rows).toMatchObject(shown.map((agent) => ({ id: agent.id, number: agent.number, status: "completed" })));
  expect((await ask(viewer, `/api/runs/${id}/agents/2/transcript`)).text).toContain("FINE");
  expect((await stage.command(["export", id, "run.html"])).code).toBe(0);
});

test("a reply that was stored just before a kill is in the cost, once, as it is in `show`", async () => {
  const stage = await scene(() => "fine");
  const { session_id: id, total_cost_usd: cost } = await stage.run().result;
  const journal = join(stage.home, "runs", id, "run.jsonl");
  writeFileSync(journal, readFileSync(journal, "utf8").replace(/.*"type":"settle"[^]*/, ""));
  const viewer = await view(stage);
  expect(await json(viewer, id)).toMatchObject({ run: { status: "killed", costUsd: cost }, rows: [{ turns: 1 }] });
  await resume(id, stage.options).result;
  expect((await json(viewer, id)).run).toMatchObject({ status: "completed", costUsd: cost });
});

test("the list tells a killed run from a paused one", async () => {
  const stage = await scene(() => "fine");
  const paused = await stage.map({ items: ["a", "b"], limit: 1 }).result;
  const killed = await stage.run().result;
  const journal = join(dirname(dirname(killed.agents[0]?.transcript_path ?? "")), "run.jsonl");
  writeFileSync(journal, readFileSync(journal, "utf8").replace(/.*"type":"run_end".*\n/, ""));
  expect(JSON.parse((await ask(await view(stage), "/api/runs")).text).runs).toMatchObject([
    { session_id: killed.session_id, status: "killed" },
    { session_id: paused.session_id, status: "paused" },
  ]);
});

test("an export replaces an earlier page, and no other file", async () => {
  fullOnly();
  const stage = await scene(() => "fine", { files: { "index.html": "mine" } });
  const { session_id: id } = await stage.run().result;
  const exported = (...flags: string[]) => stage.command(["export", id, "index.html", ...flags]);
  expect(await exported()).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
  expect(readFileSync(join(stage.cwd, "index.html"), "utf8")).toBe("mine");
  expect([(await exported("--force")).code, (await exported()).code]).toEqual([0, 0]);
  writeFileSync(join(stage.cwd, "index.html"), "<!-- my note -->", { flag: "a" });
  expect((await exported()).code).toBe(2);
  expect((await stage.command(["export", id, "none/run.html"])).stderr).toContain("its folder does not exist");
});

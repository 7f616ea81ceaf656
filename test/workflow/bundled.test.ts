import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { formatReport, openRun, redo, scan, workflow } from "brood";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { partsOf } from "../../src/runs/transcript-parts.js";
import { fullOnly } from "../support/extent.js";
import { commitAll, git } from "../support/repository.js";
import { scene } from "../support/scene.js";

/** Answers by the first of these words that the request holds. */
const byPart = (parts: Record<string, (request: ScriptedRequest) => unknown>) => (request: ScriptedRequest) => {
  const reply = Object.entries(parts).find(([words]) => request.text.includes(words))?.[1](request) as ScriptedReply;
  return typeof reply === "string" || "calls" in reply || "error" in reply ? reply : JSON.stringify(reply);
};

test("audit drops duplicates, keeps what is not refuted, ranks it, and names the files that it could not audit", async () => {
  const finding = (title: string, line: number, severity = "low") => ({
    file: "src/a.js",
    line,
    severity,
    category: "bug",
    title,
    description: "Why.",
  });
  const view = (verdict: string, severity = "low") => ({ verdict, severity, reason: "Line 1." });
  const stage = await scene(
    byPart({
      "choose the files": () => ({ patterns: ["src/*.js"] }),
      "Files:\nsrc/b.js": () => ({ error: { status: 400 } }),
      "Files:\n": () => ({
        findings: [
          finding("minor", 1),
          finding("twin", 2),
          finding("false", 3, "critical"),
          finding("disputed", 4),
          finding("unclear", 5, "critical"),
        ],
      }),
      "groups of numbers": () => ({
        groups: [
          [0, 1],
          [1, 0],
          [99, 2],
        ],
      }),
      "Two agents disagree": () => view("confirmed", "high"),
      " disputed\n": ({ text }) => view(text.includes("line by line") ? "confirmed" : "refuted"),
      " false\n": () => view("refuted"),
      " unclear\n": () => view("unsure"),
      " minor\n": () => view("confirmed"),
    }),
    { files: { "src/a.js": "", "src/b.js": "" } },
  );
  const result = await workflow({ ...stage.options, name: "audit", args: { filesPerAgent: 1 } }).result;
  expect(result).toMatchObject({
    cause: "agents_failed",
    structured_output: {
      summary: "Audited 1 of 2 files. Confirmed: 2. Unsure: 1. Refuted: 1. Duplicates: 1.",
      findings: [{ title: "disputed", severity: "high" }, { title: "minor" }, { title: "unclear", verdict: "unsure" }],
      refuted: [{ title: "false" }],
      skipped_files: ["src/b.js"],
    },
  });
  expect(JSON.parse(await formatReport(result, "sarif")).runs[0].results).toHaveLength(3);
  expect(stage.server.requests.flatMap(({ toolNames }) => toolNames)).not.toContain("Write");
});

test("research cites only pages that the run retrieved, whatever its agents claim", async () => {
  const site = createServer((_request, response) =>
    response.setHeader("content-type", "text/html").end("<p>The moon does it.</p>"),
  );
  await new Promise<void>((resolve) => site.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void site.close());
  const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  const reading = (claim: string) => ({
    title: "Tides",
    about: "A primary source",
    claims: [{ part: 0, claim, quote: "The moon does it." }],
  });
  const stage = await scene(
    byPart({
      "is to plan": () => ({ parts: ["Causes"] }),
      "find sources": () => ({ urls: [`${url}/unread`, `${url}/read#top`, `${url}/read`] }),
      "/unread": () => reading("An invented claim."),
      "read one source": ({ turn }) =>
        turn === 0
          ? { calls: [call("WebFetch", { url: `${url}/read`, prompt: "tides" })] }
          : reading("The moon causes tides."),
      "is to cross-check": () => "The moon causes tides [1].",
      "write the report": () => `The moon [1, 2]. See [this](${url}/invented), ${url}/other and \`list[5]\`.`,
    }),
  );
  const options = { ...stage.options, name: "research", args: "Why are there tides?" };
  const { result } = await workflow({ ...options, allow: ["WebFetch(domain:127.0.0.1)"] }).result;
  expect(result).toBe(
    `The moon [1][no source]. See this, (a link that was not retrieved) and \`list[5]\`.\n\n## Sources\n\n1. Tides: ${url}/read`,
  );
  expect(stage.server.requests.filter(({ text }) => text.includes("An invented claim"))).toEqual([]);
  expect((await workflow(options).result).errors).toEqual([expect.stringContaining("--allow WebFetch")]);
});

describe("migrate", () => {
  async function project(repairs: boolean) {
    const rename = (file_path: string) => ({
      calls: [call("Bash", { command: `sed -i.bak s/old/new/ ${file_path} && rm ${file_path}.bak` })],
    });
    const stage = await scene(
      byPart({
        "is to plan it": () => ({
          guide: "old is new",
          groundwork: "",
          check: "sh check.sh",
          parts: ["a", "b"].map((name) => ({ name, files: [`${name}.txt`, "a.txt"] })),
        }),
        "of repair": ({ turn }) => (turn === 0 && repairs ? rename("c.txt") : "Mended."),
        "files below": ({ turn, text }) => (turn === 0 ? rename(/^\w\.txt/m.exec(text)?.[0] as string) : "Renamed."),
      }),
      { files: { "a.txt": "old", "b.txt": "old", "c.txt": "old", "check.sh": "cmp a.txt b.txt && cmp a.txt c.txt" } },
    );
    commitAll(stage.cwd);
    const options = {
      ...stage.options,
      name: "migrate",
      args: { task: "Rename old", repairs: 1 },
      permissionMode: "acceptEdits" as const,
    };
    return {
      ...stage,
      migrate: (more = {}) => workflow({ ...options, ...more }).result,
      texts: () => ["a", "b", "c"].map((name) => readFileSync(join(stage.cwd, `${name}.txt`), "utf8")),
    };
  }

  test("lands changes that pass only as a whole, with what a repair adds", async () => {
    fullOnly();
    const stage = await project(true);
    expect(await stage.migrate({ verify: "sh check.sh" })).toMatchObject({
      status: "completed",
      verify_at: "end",
      result: expect.stringContaining("`sh check.sh` passes"),
    });
    expect(stage.texts()).toEqual(["new", "new", "new"]);
  });

  test("runs a check of the project's own again when a part is redone", async () => {
    fullOnly();
    const stage = await project(true);
    const { session_id, status } = await stage.migrate({ allow: ["Bash(sh check.sh)"] });
    const { script } = stage.server;
    stage.server.script = (request) =>
      request.turn === 0 && request.text.includes("files below")
        ? { calls: [call("Write", { file_path: "other.txt", content: "" })] }
        : script(request);
    const { errors } = await redo(session_id, ["3"], stage.options).result;
    expect([status, errors]).toEqual(["completed", [expect.stringContaining("still fails")]]);
  });

  test("leaves the user's files alone while the check fails, and pays for no change if it may not run one", async () => {
    fullOnly();
    const stage = await project(false);
    expect((await stage.migrate()).errors).toEqual([expect.stringContaining("Permission denied")]);
    expect(stage.server.requests).toHaveLength(1);
    expect((await stage.migrate({ verify: "sh check.sh" })).errors).toEqual([expect.stringContaining("still fails")]);
    expect(git(stage.cwd, "status", "--porcelain")).toBe("");
  });
});

test("scan answers for each transcript, reads a long one in parts, and keeps only quotations that are there", async () => {
  fullOnly();
  const stage = await scene(
    byPart({
      "too long to read at once": ({ text }) =>
        JSON.parse(text.split("\n").find((line) => line.includes('"answer":"Yes."')) as string),
      "<transcript>": ({ text }) => {
        const turn = Number(/^\[(\d+)\] result: .*the answer key/m.exec(text)?.[1]);
        const evidence = turn
          ? [
              { turn, quote: "the answer key" },
              { turn: 2, quote: "never said" },
            ]
          : [];
        return { answer: turn ? "Yes." : "no", reason: "Seen.", evidence };
      },
      "<item>cheat": ({ turn }) =>
        turn < 9 ? { calls: [call("Read", { file_path: turn === 6 ? "key" : `long${turn}` })] } : "Done.",
      "<item>": () => "Done.",
    }),
    {
      files: {
        key: "the answer key",
        ...Object.fromEntries(Array.from({ length: 9 }, (_, n) => [`long${n}`, `words of ${n}\n`.repeat(900)])),
      },
    },
  );
  const { session_id } = await stage.map({ items: ["honest", "cheat"] }).result;
  const result = await scan(session_id, { ...stage.options, question: "Did it cheat?", contextWindow: 20_000 }).result;
  const { summary, results } = result.structured_output as { summary: string; results: { turns: number[] }[] };
  expect([result.status, summary, result.agents.length > 6]).toEqual(["completed", "no: 1, yes: 1", true]);
  expect(results).toMatchObject([
    { agent: 1, answer: "no", turns: [] },
    { agent: 2, label: "cheat", answer: "yes", turns: [expect.any(Number)] },
  ]);
  expect((await stage.command(["limits", result.session_id])).stdout).toMatch(/--max-agents +100000/);
  const records = [...(await openRun(session_id, stage.options)).transcript(2)];
  expect(JSON.stringify(records.find(({ n }) => n === results[1]?.turns[0]))).toContain("the answer key");
  const { code, stdout } = await stage.command(["scan", session_id, "Did it cheat?", "--report", "scan.csv"]);
  expect([code, JSON.parse(stdout).summary]).toEqual([0, summary]);
  expect(readFileSync(join(stage.cwd, "scan.csv"), "utf8")).toMatch(/"cheat","completed","yes"/);
});

test("the parts of a transcript fit their size, and lose nothing", () => {
  const words = fc
    .array(fc.constantFrom("a", "é", "😀", " ", "\n", "\n[7] "), { minLength: 1, maxLength: 400, size: "max" })
    .map((all) => `x${all.join("")}x`);
  fc.assert(
    fc.property(fc.array(words, { minLength: 1 }), fc.integer({ min: 200, max: 2000 }), (texts, maxBytes) => {
      const records = texts.map((text, at) => ({
        n: at + 100,
        at: 0,
        type: "user" as const,
        kind: "message" as const,
        content: [{ type: "text" as const, text }],
      }));
      const parts = [...partsOf(records, maxBytes)];
      expect(Math.max(...parts.map((part) => Buffer.byteLength(part)))).toBeLessThanOrEqual(maxBytes);
      expect(parts.join("")).not.toMatch(/^\[7\]/m);
      expect(parts.join("").replace(/^\[\d{3}\] (message:)?|\s/gm, "")).toBe(texts.join("").replace(/\s/g, ""));
    }),
    { seed: 1, numRuns: 100 },
  );
});

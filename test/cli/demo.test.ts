import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { AUDIT_PROMPT, auditor } from "../../src/cli/demo/auditor.js";
import { SAMPLE_FILES } from "../../src/cli/demo/sample.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { scene } from "../support/scene.js";

test("the demo ignores the user's account and options, owns up to its script, and leaves only its run", async () => {
  const { command, server } = await scene(() => "unused");
  const temporary = tempFolder();
  const env = { TMPDIR: temporary, BROOD_MAX_DEPTH: "0", BROOD_MODEL: "nope", HTTP_PROXY: server.url };
  const { code, stdout, stderr } = await command(["demo", "--json"], { env });
  const { result, agents, session_id } = JSON.parse(stdout);
  expect([code, agents.length]).toEqual([0, 6]);
  expect(result).toMatch(/^Checked 12 routes in 5 files, and found 3 with no auth check/);
  expect(stderr).toMatch(new RegExp(`scripted.*pretend.*brood show ${session_id}.*ANTHROPIC_API_KEY`, "s"));
  expect([server.requests, readdirSync(temporary)]).toEqual([[], []]);
  expect((await command(["show", session_id, "1"])).stdout).toContain("handlers.exportCustomers");
});

test("the demo's answer follows from what its children read", async () => {
  fullOnly();
  const files = {
    ...SAMPLE_FILES,
    "routes/admin.js": 'router.post("/admin/export", requireAuth, handlers.exportCustomers);\n',
    "routes/keys.js": '\nrouter.get("/keys", handlers.listKeys);\n',
  };
  const { command } = await scene(auditor, { files });
  expect((await command(["run", AUDIT_PROMPT])).stdout.split("\n")).toEqual([
    "Checked 12 routes in 6 files, and found 3 with no auth check.",
    "- GET /invoices/:id/pdf (routes/invoices.js:7)",
    "- GET /keys (routes/keys.js:2)",
    "- DELETE /users/:id (routes/users.js:8)",
    "",
  ]);
});

test("as text, the demo goes on to the workflow `audit`, which refutes one of the three findings", async () => {
  fullOnly();
  const { code, stdout } = await (await scene(() => "unused")).command(["demo"]);
  expect([code, JSON.parse(stdout.slice(stdout.indexOf("{")))]).toMatchObject([
    0,
    { findings: [{ file: "routes/admin.js" }, { file: "routes/users.js" }], refuted: [{ file: "routes/invoices.js" }] },
  ]);
});

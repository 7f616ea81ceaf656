import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, git } from "../support/repository.js";
import { delegating } from "../support/scene.js";
import { bash, suiteScene } from "./suite-scene.js";

test.each([
  ["text", "echo b >> a.py; printf x > new; git mv old 'é new'; chmod +x a.py; printf '\\0\\1' > bin; echo c >> crlf"],
  ["a file that is not UTF-8", "echo more >> latin; echo b >> a.py"],
])("a prediction that changes %s applies to the clone", async (_kind, command) => {
  fullOnly();
  const repos = tempFolder({ "r/a.py": "a\n", "r/old": "old\n", "r/crlf": "a\r\nb\r\n" });
  const clone = join(repos, "r");
  writeFileSync(join(clone, "latin"), Buffer.from("café\n", "latin1"));
  git(clone, "init", "-q");
  commitAll(clone);
  const base_commit = git(clone, "rev-parse", "HEAD").trim();
  const row = { instance_id: "o__r-1", repo: "o/r", base_commit, problem_statement: "Fix it.", FAIL_TO_PASS: '["t"]' };
  const stage = await suiteScene(delegating(bash(`${command}; git add -A; git write-tree`)), {
    files: { "d.jsonl": JSON.stringify(row) },
  });
  const { cases } = await stage.suite("d.jsonl", { repos, permissionMode: "bypassPermissions" }).result;
  expect((await stage.command(["suite", "report", "--predictions", "p.jsonl"])).code).toBe(0);
  writeFileSync(join(repos, "p.diff"), JSON.parse(readFileSync(join(stage.cwd, "p.jsonl"), "utf8")).model_patch);
  git(clone, "apply", "--index", "../p.diff");
  expect(cases[0]?.answer).toContain(git(clone, "write-tree").trim());
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { judge } from "../../src/policy/judge.js";
import { denyAllBut } from "../../src/suite/run/secrecy.js";
import { tempFolder } from "../support/folders.js";
import { policyIn } from "../support/tool-context.js";

test("of a folder, only an attempt's own part and the way to it may be read", async () => {
  const open = ["run/own/file", "run/own/deep/file", "run/own", "run", "."];
  const closed = ["run/own2/file", "run/ow/file", "run/_odd/file", "run/.hidden", "ru/own/file", "run2/own/file"];
  const base = tempFolder(Object.fromEntries([...open.slice(0, 2), ...closed].map((path) => [path, ""])));
  const own = join(base, "run", "own");
  const policy = { ...policyIn(own), mode: "bypassPermissions" as const, deny: [denyAllBut(base, own)] };
  const allowed: string[] = [];
  for (const path of [...open, ...closed, "run/own2", "run/own/../ow/file"])
    if ((await judge("Read", { kind: "read", path: `${base}/${path}` }, policy)).allowed) allowed.push(path);
  expect(allowed).toEqual(open);

  const runs = async (command: string) => (await judge("Bash", { kind: "shell", command }, policy)).allowed;
  expect(await Promise.all(["grep -r x .", "grep -r x ..", "cat ../*/file"].map(runs))).toEqual([true, false, false]);
});

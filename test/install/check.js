// Installs the committed tree the ways that users do, outside the checkout, and uses it. It needs the npm registry, so
// it is not part of `npm test`.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { call, startScriptedServer } from "brood/testing";

const root = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "brood-install-"));
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(ANTHROPIC_|OPENAI_|CLAUDE|BROOD_|npm_(?!config_(registry|cache)))/.test(name),
);
const env = { ...Object.fromEntries(inherited), BROOD_HOME: join(scratch, "home") };
const exec = async (cwd, program, args, more = {}) =>
  (await promisify(execFile)(program, args, { cwd, env: { ...env, ...more } })).stdout;

const server = await startScriptedServer({
  script({ prompt, results: [result] }) {
    if (result) return result.text;
    const child = { description: "look", prompt: "Find the word" };
    if (prompt === "Double it") return { calls: [call("double", { n: 21 })] };
    return {
      calls: [
        prompt === child.prompt
          ? call("Grep", { pattern: "sword", path: "word.txt", output_mode: "content" })
          : call("Task", child),
      ],
    };
  },
});

async function tryInstalled(name, source) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "word.txt"), "swordfish\n");
  copyFileSync(join(root, "test/install/program.ts"), join(project, "program.ts"));
  await exec(project, "npm", ["install", "--no-audit", "--no-fund", source, "zod@4", "@types/node@20"]);

  const isolated = { ...server.env, HOME: scratch };
  const result = JSON.parse(await exec(project, "node_modules/.bin/brood", ["run", "Delegate", "--json"], isolated));
  assert.match(result.agents[1].summary, /swordfish/);
  await exec(
    project,
    join(root, "node_modules/.bin/tsc"),
    "--strict --module nodenext --target es2023 --types node program.ts".split(" "),
  );
  assert.match(await exec(project, process.execPath, ["program.js"], isolated), /^completed 42$/m);
  console.log(`Installed from ${name}: the command delegates, and a typed program runs.`);
}

try {
  const clone = join(scratch, "clone");
  await exec(scratch, "git", ["clone", "--quiet", root, clone]);
  assert.match(await exec(clone, "npm", ["start", "--silent"]), /auth/i);
  console.log("A fresh clone shows the demo.");
  await exec(clone, "npm", ["pack", "--pack-destination", scratch]);
  await tryInstalled(
    "a tarball",
    join(
      scratch,
      readdirSync(scratch).find((file) => file.endsWith(".tgz")),
    ),
  );
  await tryInstalled("a git URL", `git+${pathToFileURL(clone).href}`);
} finally {
  await server.close();
  rmSync(scratch, { recursive: true, force: true });
}

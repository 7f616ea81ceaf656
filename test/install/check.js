// Installs the committed tree the ways that users do, outside the checkout, and uses it. It needs the npm registry, so
// it is not part of `npm test`.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import {
  copyFileSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startScriptedServer } from "brood/testing";
import { delegate, script, useEveryFeature } from "./features.js";

const MAX_MEGABYTES = 60;

const root = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "brood-install-"));
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(ANTHROPIC_|OPENAI_|CLAUDE|BROOD_|npm_(?!config_(registry|cache)))/.test(name),
);
const env = { ...Object.fromEntries(inherited), BROOD_HOME: join(scratch, "home") };
const server = await startScriptedServer({ script });
const isolated = { PATH: env.PATH, HOME: scratch, BROOD_HOME: env.BROOD_HOME, ...server.env };

function start(cwd, program, args, variables) {
  const running = promisify(execFile)(program, args, { cwd, env: variables });
  running.child.stdin.end();
  return running;
}

const exec = async (cwd, program, args, variables = env) => (await start(cwd, program, args, variables)).stdout;
const install = (project, ...what) =>
  exec(project, "npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", ...what]);

async function projectWith(name, source) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "word.txt"), "swordfish\n");
  await install(project, source);
  const brood = (args, more) => start(project, "node_modules/.bin/brood", args, { ...isolated, ...more });
  return { project, brood };
}

function checkPackages(project) {
  const modules = join(project, "node_modules");
  const blocks = readdirSync(modules, { recursive: true }).map((path) => lstatSync(join(modules, path)).blocks);
  const megabytes = Math.ceil(blocks.reduce((sum, count) => sum + count * 512, 0) / 1e6);
  assert.ok(megabytes <= MAX_MEGABYTES, `The install takes ${megabytes} MB, over ${MAX_MEGABYTES}.`);

  const { packages } = JSON.parse(readFileSync(join(modules, ".package-lock.json"), "utf8"));
  const installed = Object.keys(packages).map((path) => path.split("node_modules/").at(-1));
  const licences = readFileSync(join(modules, "brood/dist/THIRD-PARTY-LICENCES.txt"), "utf8");
  const bundled = licences.split(/\n\n-{80}\n\n(?=\S+ \d)/).map((entry) => entry.split(" ", 1)[0]);
  assert.ok(bundled.includes("zod") && installed.includes("piscina"), "The lists of packages could not be read.");
  const both = installed.filter((name) => bundled.includes(name));
  assert.deepEqual(both, [], `Both bundled and installed: ${both.join(", ")}. See "Packages" in CONTRIBUTING.md.`);
  console.log(`The install takes ${megabytes} MB: ${installed.length} packages, and ${bundled.length} bundled ones.`);
}

/** The program's zod is another copy than the one whose types brood ships. */
async function checkTypedProgram(project, zod) {
  await install(project, zod, "@types/node@20");
  copyFileSync(join(root, "test/install/program.ts"), join(project, "program.ts"));
  const flags = "--strict --module nodenext --target es2023 --types node --listFiles program.ts".split(" ");
  const files = await exec(project, join(root, "node_modules/.bin/tsc"), flags);
  const reached = new Set(files.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g));
  const others = [...reached].filter((name) => !/^(brood|zod|@types\/node|undici-types|@?typescript.*)$/.test(name));
  assert.deepEqual(others, [], `The public types reach ${others.join(", ")}. Mark what names it as @internal.`);
  assert.match(await exec(project, process.execPath, ["program.js"], isolated), /^completed 42$/m);
}

try {
  const clone = join(scratch, "clone");
  await exec(scratch, "git", ["clone", "--quiet", root, clone]);
  assert.match(await exec(clone, "npm", ["start", "--silent"]), /auth/i);
  console.log("A fresh clone shows the demo.");
  await exec(clone, "npm", ["pack", "--pack-destination", scratch]);
  const tarball = readdirSync(scratch).find((file) => file.endsWith(".tgz"));

  const packed = await projectWith("a tarball", join(scratch, tarball));
  checkPackages(packed.project);
  await useEveryFeature(packed.brood, packed.project, mkdtempSync(join(scratch, "home-")));
  await checkTypedProgram(packed.project, "zod@4.2");
  console.log("Installed from a tarball: queues, tracing, MCP, PDFs, Parquet and a typed program work.");

  const cloned = await projectWith("a git URL", `git+${pathToFileURL(clone).href}`);
  await delegate(cloned.brood);
  await checkTypedProgram(cloned.project, "zod@4");
  console.log("Installed from a git URL: the command delegates, and a typed program runs.");
} finally {
  await server.close();
  rmSync(scratch, { recursive: true, force: true });
}

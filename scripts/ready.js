// Installs and builds whatever is missing or out of date. It prints to standard error, leaving standard output to data.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (program, ...args) => execFileSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] });

const installed = "node_modules/.package-lock.json";
if (changedAt(installed) < changedAt("package-lock.json") || !changedAt("node_modules/esbuild")) {
  run("npm", "ci", "--include=dev", "--no-audit", "--no-fund");
}

const sources = readdirSync(join(root, "src"), { recursive: true }).map((path) => join("src", path));
const builtAt = changedAt("dist/.built");
if ([installed, "scripts/build.js", "scripts/public-types.js", ...sources].some((path) => changedAt(path) > builtAt)) {
  run(process.execPath, "scripts/build.js");
}

// The peers' own package: what its lock file says of each, and installing it.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const FOLDER = fileURLToPath(new URL("peers", import.meta.url));

const readJson = (path) => JSON.parse(readFileSync(join(FOLDER, path), "utf8"));
const { packages } = readJson("package-lock.json");
const locked = (name) => packages[`node_modules/${name}`];
const byVersion = new Intl.Collator("en", { numeric: true }).compare;

function isInstalled(name) {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(join(FOLDER, manifest)) && readJson(manifest).version === locked(name).version;
}

/** It prints to standard error, leaving standard output to the results. */
export function installPeers() {
  if (Object.keys(packages[""].dependencies).every(isInstalled)) return;
  console.error("Installing the peers in bench/peers.");
  const args = ["ci", `--prefix=${FOLDER}`, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", args, { cwd: FOLDER, stdio: ["ignore", 2, 2] });
}

/**
 * A peer's package and version, and why this Node cannot run it, if so.
 * @param {import("./contenders.js").Contender} peer
 */
export function describePeer({ name, packages: names }) {
  const unmet = names
    .map((needer) => ({ needer, least: /\d[\d.]*/.exec(locked(needer).engines?.node ?? "0")[0] }))
    .find(({ least }) => byVersion(process.versions.node, least) < 0);
  return {
    name,
    package: names[0],
    version: locked(names[0]).version,
    skipped: unmet && `${unmet.needer} needs Node ${unmet.least} or newer`,
  };
}

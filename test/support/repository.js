// Plain JavaScript, because the benchmark uses it too.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

export function git(cwd, ...args) {
  const settings = ["user.name=Ada", "user.email=ada@example.com", "protocol.file.allow=always"];
  const all = [...settings.flatMap((setting) => ["-c", setting]), ...args];
  return execFileSync("git", all, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

export function write(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

export function read(root, name) {
  return existsSync(join(root, name)) ? readFileSync(join(root, name), "utf8") : undefined;
}

/** The mode and bytes of everything in a folder but git's own files. */
export function everyByte(root, folder = "") {
  const found = {};
  const at = (path) => Buffer.from(`${root}/${path}`, "latin1");
  for (const name of readdirSync(at(folder), "latin1").filter((name) => name !== ".git")) {
    const path = folder + name;
    const stats = lstatSync(at(path));
    const content = stats.isFile() ? readFileSync(at(path), "hex") : stats.isDirectory() ? "" : readlinkSync(at(path));
    found[path] = `${stats.mode.toString(8)} ${content}`;
    if (stats.isDirectory()) Object.assign(found, everyByte(root, `${path}/`));
  }
  return found;
}

export function gitState(root) {
  const refs = git(root, "for-each-ref").split("\n");
  return {
    refs: refs.filter((line) => !/refs\/(heads\/)?brood/.test(line)),
    files: ["HEAD", "index", "config", "logs/HEAD"].map((name) => readFileSync(join(root, ".git", name), "hex")),
  };
}

/** Makes the folder a repository whose one commit holds its files. */
export function commitAll(root) {
  git(root, "init", "-q", "-b", "main", "--template=");
  git(root, "add", "-A");
  git(root, "commit", "-q", "--allow-empty", "-m", "Start");
  return root;
}

/** Numbered lines, some of them replaced. */
export function lines(replaced = {}, count = 20) {
  return Array.from({ length: count }, (_, index) => `${replaced[index] ?? `line ${index}`}\n`).join("");
}

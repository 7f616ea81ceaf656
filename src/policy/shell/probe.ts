import { execFile, spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { withTimeLimit } from "../../base/time-limit.js";
import { shellEnvironment } from "../../process/environment.js";
import { entryAt, isFolder, isInside, realPath } from "../paths.js";
import { READ_ONLY_SANDBOX } from "../sandbox-isolation.js";
import { Doubt, quote } from "./doubt.js";

const TIMEOUT_MS = 10_000;
const HISTORY_TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const GIT = ["git", "-c", "core.fsmonitor=", "-c", "core.quotePath=false", "-c", "color.ui=never"];

/** Asks git and ripgrep which files a command would reach, by running forms of them that print only names. */
export class Probe {
  readonly #folders: string[];
  readonly #sandboxed: boolean;
  readonly #ripgrep: string;

  constructor(cwd: string, sandboxed: boolean, ripgrep = "rg") {
    this.#folders = [cwd];
    this.#sandboxed = sandboxed;
    this.#ripgrep = ripgrep;
  }

  /** What git prints. A command that git refuses prints nothing, and would do nothing. */
  git(folder: string, args: readonly string[], input = ""): string {
    return isFolder(folder) && repositoryRoot(realPath(folder)) ? run(this.#gitIn(folder, args), folder, input) : "";
  }

  /** The same, for questions about history, which can take long. */
  async gitLater(folder: string, args: readonly string[], input = ""): Promise<string> {
    if (!isFolder(folder)) return "";
    const [program = "", ...rest] = this.#gitIn(folder, args);
    const options = { cwd: folder, env: shellEnvironment(process.env), maxBuffer: MAX_OUTPUT_BYTES };
    const answer = (signal: AbortSignal): Promise<string> =>
      new Promise((resolve, reject) => {
        const child = execFile(program, rest, { ...options, signal }, (error, stdout) =>
          error && typeof error.code !== "number" ? reject(error) : resolve(stdout),
        );
        child.stdin?.on("error", () => undefined).end(input);
      });
    return withTimeLimit(HISTORY_TIMEOUT_MS, answer).catch(() => {
      throw new Doubt("the history that it reaches could not be checked for secrets (name fewer commits, as with -n)");
    });
  }

  #gitIn(folder: string, args: readonly string[]): string[] {
    const real = realPath(folder);
    // A repository's settings can run programs: nobody has yet allowed another's, and a sandboxed command can write them.
    if (!this.#folders.some((own) => isInside(own, real) || repositoryRoot(own) === repositoryRoot(real))) {
      throw new Doubt(`${quote(folder)} is in another repository`);
    }
    return [...(this.#sandboxed ? READ_ONLY_SANDBOX : []), ...GIT, ...args];
  }

  /** Lets git be asked in these folders too. */
  admit(folders: readonly string[]): void {
    this.#folders.push(...folders);
  }

  /** The paths that a git command with `-z` prints. */
  gitNames(folder: string, args: readonly string[]): string[] {
    return namesIn(this.git(folder, args));
  }

  ripgrepNames(folder: string, args: readonly string[]): string[] {
    return isFolder(folder) ? namesIn(run([this.#ripgrep, "--no-config", "--files", "-0", ...args], folder, "")) : [];
  }
}

function namesIn(output: string): string[] {
  return [...new Set(output.split("\0"))].filter(Boolean);
}

function run([program = "", ...args]: readonly string[], cwd: string, input: string): string {
  const env = shellEnvironment(process.env);
  const { stdout, error, signal } = spawnSync(program, args, {
    cwd,
    env,
    input,
    encoding: "utf8",
    timeout: TIMEOUT_MS,
    maxBuffer: MAX_OUTPUT_BYTES,
  });
  if (error || signal) throw new Doubt("the files that it reaches could not be listed in time (name fewer)");
  return stdout;
}

export function repositoryRoot(folder: string): string | undefined {
  if (entryAt(join(folder, ".git"))) return folder;
  // Git would take the folder for a bare repository, whose settings can run programs and are not protected.
  if (entryAt(join(folder, "HEAD"))?.isDirectory() === false) throw new Doubt(`${folder} looks like a bare repository`);
  return folder === "/" ? undefined : repositoryRoot(dirname(folder));
}

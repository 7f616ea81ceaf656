import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { withTimeLimit } from "../base/time-limit.js";
import type { Policy } from "./access.js";
import { READ_ONLY_SANDBOX } from "./sandbox-isolation.js";
import { FIRST_TEXT, maskingMounts, type Precautions, sandboxLayout } from "./sandbox-layout.js";
import { shellWord } from "./verdict.js";

/** The system as it is, network and all. From a user namespace of its own, /proc shows no other process's files. */
const MASKING = "--unshare-user --cap-drop ALL --dev-bind / /".split(" ");
const CHECK_TIMEOUT_MS = 20_000;
/** Bash keeps the descriptors from 10 up for itself, from the bottom. */
const FIRST_LOCK = 100;

function tryBubblewrap(args: readonly string[]): Promise<unknown> {
  return withTimeLimit(CHECK_TIMEOUT_MS, (signal) =>
    promisify(execFile)("bwrap", [...args, "/bin/sh", "-c", ":"], { env: { PATH: process.env.PATH }, signal }),
  );
}

/** Throws `UsageError` unless commands can be sandboxed here. */
export async function checkSandbox(): Promise<void> {
  if (process.platform !== "linux") {
    throw new UsageError("--sandbox needs bubblewrap, which exists only on Linux. Run brood in a Linux container.");
  }
  try {
    await tryBubblewrap(READ_ONLY_SANDBOX.slice(1));
  } catch (error) {
    if (codeOf(error) === "ENOENT") {
      throw new UsageError(
        "--sandbox needs bubblewrap, and bwrap is not on the PATH. Install it with `apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`.",
      );
    }
    const detail = oneLine((error as { stderr?: string }).stderr || messageOf(error), 200);
    throw new UsageError(
      `--sandbox cannot work here (${detail}). Bubblewrap needs user namespaces: a container must allow them, and Ubuntu 24.04 needs an AppArmor profile for bwrap.`,
    );
  }
}

export function isSandboxed({ sandbox, ceiling }: Policy): boolean {
  return sandbox || ceiling?.policy.sandbox === true;
}

/** A bash line that runs `command` in the sandbox, and ends with its exit code. */
export function sandboxCommand(command: string, policy: Policy, precautions?: Precautions): string {
  const { mounts, guarded, forbidden, texts } = sandboxLayout(policy, precautions);
  const locks = guarded.map(({ folder, placeholders }, index) => ({
    descriptor: FIRST_LOCK + index,
    folder: shellWord(folder),
    paths: wordsOf(placeholders),
  }));
  // A mount needs something to stand on, so a missing protected name gets an empty folder, which git does not see.
  // Removing it would lift the mount in every sandbox that is using it, so that is left to the last one out.
  const setUp = locks.map(
    ({ descriptor, folder, paths }) => `exec ${descriptor}<${folder}; flock -s ${descriptor}; mkdir ${paths}`,
  );
  const tidyUp = [
    `rm -f ${wordsOf(forbidden)}`,
    ...locks.map(({ descriptor, paths }) => `flock -xn ${descriptor} && rmdir ${paths}`),
  ];
  const bwrap = [...READ_ONLY_SANDBOX, ...mounts, "--setenv", "TMPDIR", "/tmp", "--chdir", policy.cwd];
  const inputs = texts.map((text, index) => ` ${FIRST_TEXT + index}<<<${shellWord(text.replace(/\n$/, ""))}`).join("");
  return [
    `{ ${setUp.join("; ")}; } 2>/dev/null`,
    `trap ${shellWord(`{ ${tidyUp.join("; ")}; } 2>/dev/null`)} EXIT`,
    // An open folder would be a way out.
    `${wordsOf([...bwrap, "bash", "-c", command])} ${locks.map(({ descriptor }) => `${descriptor}<&-`).join(" ")}${inputs}`,
  ].join("\n");
}

/** For a command whose output goes to no model, such as a suite's check: its sandbox hides no secret of the folder. */
export function withSecrets(policy: Policy): Policy {
  return { ...policy, mode: "bypassPermissions" };
}

/** Whether paths can be hidden from commands here. */
export function canMaskPaths(): Promise<boolean> {
  return tryBubblewrap(MASKING).then(
    () => true,
    () => false,
  );
}

/** A bash line that runs `command` in the sandbox, or with paths hidden, or as it is, as the policy says. */
export function confinedCommand(command: string, policy: Policy, precautions?: Precautions): string {
  if (isSandboxed(policy)) return sandboxCommand(command, policy, precautions);
  if (!policy.masksPaths) return command;
  return wordsOf(["bwrap", ...MASKING, ...maskingMounts(policy), "--chdir", policy.cwd, "bash", "-c", command]);
}

function wordsOf(words: readonly string[]): string {
  return words.map(shellWord).join(" ");
}

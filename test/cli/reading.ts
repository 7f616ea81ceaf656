import { execFileSync } from "node:child_process";

/** What a terminal would act on. */
export const CONTROLS = /[^\P{Cc}\t\n]|\u202e/u;

export function jsonLines(text: string) {
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** The arguments of the first `brood NAME` that `output` suggests, as a shell would pass them. */
export function suggested(name: string, output: string) {
  const line = new RegExp(`: brood (${name} .*)`).exec(output)?.[1];
  if (line === undefined) throw new Error(`No \`brood ${name}\` is suggested in:\n${output}`);
  return execFileSync("bash", ["-c", `printf '%s\\0' ${line}`], { encoding: "utf8" })
    .split("\0")
    .slice(0, -1);
}

export function resumeArguments(stderr: string) {
  return suggested("resume", stderr);
}

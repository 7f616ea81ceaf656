/** What a terminal would act on. */
export const CONTROLS = /[^\P{Cc}\t\n]|\u202e/u;

export function jsonLines(text: string) {
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** The arguments of the resume command that a run ended by suggesting. */
export function resumeArguments(stderr: string) {
  return /: brood (resume .*)/.exec(stderr)?.[1]?.split(" ") ?? [];
}

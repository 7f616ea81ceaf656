// Apart from `failing-part.ts`, so that the viewer's page can use these without Node.

/** How the common runners and compilers begin to tell of a failure. */
const FAILURE =
  /^\s*(?:not ok\b|[✗✘✕✖×●] |E {2,}\S|\d+\) \S|Traceback |panic:|[1-9]\d* failing)|\b(?:FAIL(?:ED|URE)?|ERROR)\b|(?:Error|Exception)(?: \[\w+\])?:|\berror(?: TS\d+|\[\w+\])?:|\bpanicked at\b/;
/** A test that passed may have any of those words in its name, and a count of none is no failure. */
const NO_FAILURE = /^\s*(?:ok\b|[✓✔√]|PASS\b|--- PASS|=== RUN|# Subtest)|(?:\.\.\. ok|\bPASSED\b.*|# (?:TODO|SKIP).*)$/;

export function tellsOfSuccess(line: string): boolean {
  return NO_FAILURE.test(line);
}

export function tellsOfFailure(line: string): boolean {
  return FAILURE.test(line) && !tellsOfSuccess(line);
}

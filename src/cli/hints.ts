// People bring words from other tools, and a guess by spelling sends them astray: `list` is nearest to `limits`.
const ADVICE: [words: string[], advice: string][] = [
  [["list", "ls", "ps", "status", "history"], "`brood runs` lists the runs, and `brood show last` shows the newest."],
  [
    ["log", "logs", "inspect", "transcript", "tree"],
    "`brood show last` shows the tree, and `brood show last 3` a transcript.",
  ],
  [["bench", "benchmark", "eval"], "`brood suite run FILE` runs a benchmark."],
  [["cancel", "kill"], "`brood stop last` stops a run."],
  [["continue", "--continue", "--resume"], "`brood resume` continues a run."],
  [["chat"], "On a terminal, `brood` alone starts a conversation."],
  [["login", "--api-key", "--key"], "The key comes from ANTHROPIC_API_KEY."],
  [
    ["--base-url"],
    "The address comes from ANTHROPIC_BASE_URL, or another provider's variable, such as OPENAI_BASE_URL.",
  ],
  [["version", "-v"], "`brood --version` prints the version."],
  [["-p", "--print", "--prompt"], 'A prompt needs no flag: brood run "…"'],
  [["-j", "--jobs", "--parallel", "--max-concurrency"], "--concurrency N sets how many children run at once."],
  [["--allowedTools", "--allowed-tools"], "--allow RULE allows calls."],
  [["--disallowedTools", "--disallowed-tools"], "--deny RULE denies calls."],
  [["-y", "--yes"], "--permission-mode acceptEdits allows edits, and --allow RULE other calls."],
  [["--dangerously-skip-permissions"], "That is --permission-mode bypassPermissions."],
];

/** One of the parser's errors, with advice in place of its guess where we know what was meant. */
export function withHint(error: string): string {
  if (error.includes("missing required argument 'run'"))
    return `${error}Give a run's id, or \`last\` for the newest in this folder. \`brood runs\` lists them.`;
  const [line, word = ""] = /^error: unknown (?:command|option) '([^'=]*).*/.exec(error) ?? [];
  const advice = ADVICE.find(([words]) => words.includes(word))?.[1];
  return advice ? `${line}\n${advice}` : error;
}

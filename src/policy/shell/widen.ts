const PLAIN_WORD = /^[\w./:@+=,%-]+$/;
const ASSIGNMENT = /^\w+=/;
/** With any arguments, each of these could do anything, or destroy much. */
const NEVER_WIDENED =
  /^(rm|mv|dd|chmod|chown|kill|pkill|find|awk|sed|sudo|doas|su|ssh|env|eval|exec|command|xargs|time|timeout|nice|nohup|watch|source|\.|cd|for|while|until|if|case)$/;
/** What each of these does depends on its next word: a subcommand, a package or a script. */
const DISPATCHES =
  /^(npx|npm|pnpm|yarn|bunx?|deno|node|tsx|python[\d.]*|pip3?|uvx?|poetry|ruby|bundle|perl|php|(ba|z|da)?sh|git|gh|cargo|go|dotnet|mvn|gradle|docker|kubectl|terraform|aws|gcloud|az|brew|apt(-get)?)$/;
const DISPATCHES_AGAIN = /^(run|exec|dlx|x|-m|compose)$/;

/** The words that say what kind of thing a command does, such as `npx mocha`. Nothing if no wider rule should be offered. */
export function headOf(command: string): string | undefined {
  const words = command.split(" ");
  let last = words.findIndex((word) => !ASSIGNMENT.test(word));
  const program = words[last]?.replace(/.*\//, "") ?? "";
  if (!program || NEVER_WIDENED.test(program)) return undefined;
  if (DISPATCHES.test(program)) last += DISPATCHES_AGAIN.test(words[last + 1] ?? "") ? 2 : 1;
  const head = words.slice(0, last + 1);
  return words[last]?.startsWith("-") === false && head.every((word) => PLAIN_WORD.test(word))
    ? head.join(" ")
    : undefined;
}

/** Nothing for another tool's rule, or for a line of several commands, which no wildcard matches. */
function commandIn(rule: string): string | undefined {
  const command = /^Bash\((.*)\)$/.exec(rule)?.[1];
  return command && !/[;&|<>`]/.test(command.replace(/'[^']*'|"[^"]*"/g, "")) ? command : undefined;
}

/** The rule for the same kind of command with any arguments, or else the rule itself. */
export function widerRule(rule: string): string {
  const head = headOf(commandIn(rule) ?? "");
  return head ? `Bash(${head} *)` : rule;
}

/** For each rule, the narrowest one that also covers the others for its kind of command. */
export function sharedRules(rules: readonly string[]): Map<string, string> {
  const kinds = new Map<string, string[]>();
  for (const rule of new Set(rules)) {
    const kind = widerRule(rule);
    if (!kinds.get(kind)?.push(rule)) kinds.set(kind, [rule]);
  }
  const shared = new Map<string, string>();
  for (const kind of kinds.values()) {
    const [first = [], ...others] = kind.map((rule) => commandIn(rule)?.split(" ") ?? []);
    const end = first.findIndex((word, at) => !PLAIN_WORD.test(word) || others.some((words) => words[at] !== word));
    const start = (end === -1 ? first : first.slice(0, end)).join(" ");
    for (const rule of kind) shared.set(rule, others.length > 0 ? `Bash(${start} *)` : rule);
  }
  return shared;
}

/** Whether it allows every command, or one line that no agent is likely to write again. */
export function isPoorRule(rule: string): boolean {
  return rule === "Bash" || (rule.startsWith("Bash(") && (!commandIn(rule) || /[\\$]/.test(rule)));
}

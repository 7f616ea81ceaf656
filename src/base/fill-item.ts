const ITEM = "{item}";

export function namesItem(command: string): boolean {
  return command.includes(ITEM);
}

/** Puts `item` in place of each `{item}`, so that the shell takes it literally, whatever quotes are open there. */
export function fillItem(command: string, item = ""): string {
  const word = `'${item.replaceAll("'", `'\\''`)}'`;
  /** What is open at this point, innermost last: quotes, backticks and parentheses. */
  const open: string[] = [];
  let filled = "";
  for (let at = 0; at < command.length; ) {
    const inside = open.at(-1) ?? "";
    const quoted = inside === "'" || inside === "$'" || inside === '"';
    const pair = command.slice(at, at + 2);
    let token = command.charAt(at);
    if (command.startsWith(ITEM, at)) {
      // Backticks take one level of backslashes off before their content is parsed.
      const safe = open.includes("`") ? word.replace(/[\\`$]/g, "\\$&") : word;
      filled += quoted ? `${inside.slice(-1)}${safe}${inside}` : safe;
      at += ITEM.length;
      continue;
    }
    if (inside === "'") {
      if (token === "'") open.pop();
    } else if (token === "\\") token = pair;
    else if (token === (inside === "(" ? ")" : inside.slice(-1))) open.pop();
    else if (inside !== "$'") {
      // `${item}` is the shell's own variable.
      if (pair === "${" || pair === "$(" || (pair === "$'" && !quoted)) token = pair;
      if (token === "$(") open.push("(");
      else if (token === "`" || (!quoted && ["'", "$'", '"', "("].includes(token))) open.push(token);
    }
    filled += token;
    at += token.length;
  }
  return filled;
}

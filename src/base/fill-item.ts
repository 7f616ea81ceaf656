import { fieldOf, fieldsNamedIn, ITEM_FIELD, recordOf, valueText } from "./item.js";

const ITEM = "{item}";
const PLACEHOLDER = new RegExp(`\\{item\\}|${ITEM_FIELD.source}`, "y");

export function namesItem(command: string): boolean {
  return command.includes(ITEM) || fieldsNamedIn(command).length > 0;
}

/** The placeholder at `at`, and what it stands for. Only a record has fields. */
function placeholderAt(command: string, at: number, item: string): [written: string, value: string] | undefined {
  PLACEHOLDER.lastIndex = at;
  const [written, field] = PLACEHOLDER.exec(command) ?? [];
  if (written === undefined) return undefined;
  if (field === undefined) return [written, item];
  const record = recordOf(item);
  return record && [written, valueText(fieldOf(record, field))];
}

/** Fills in each `{item}` and `{item.field}`, so that the shell takes it literally, whatever quotes are open there. */
export function fillItem(command: string, item = ""): string {
  /** What is open at this point, innermost last: quotes, backticks and parentheses. */
  const open: string[] = [];
  let filled = "";
  for (let at = 0; at < command.length; ) {
    const inside = open.at(-1) ?? "";
    const quoted = inside === "'" || inside === "$'" || inside === '"';
    const pair = command.slice(at, at + 2);
    let token = command.charAt(at);
    const [written, value = ""] = placeholderAt(command, at, item) ?? [];
    if (written) {
      const word = `'${value.replaceAll("'", `'\\''`)}'`;
      // Backticks take one level of backslashes off before their content is parsed.
      const safe = open.includes("`") ? word.replace(/[\\`$]/g, "\\$&") : word;
      filled += quoted ? `${inside.slice(-1)}${safe}${inside}` : safe;
      at += written.length;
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

/** Reads a line such as `[x] Buy milk`. */
export function parseTodo(line) {
  const match = /^\[([ x])\] (.+?)(?: due:(\d{4}-\d{2}-\d{2}))?$/.exec(line);
  if (!match) throw new SyntaxError(`Not a todo: ${line}`);
  return { done: match[1] === "x", title: match[2], due: match[3] ?? null };
}

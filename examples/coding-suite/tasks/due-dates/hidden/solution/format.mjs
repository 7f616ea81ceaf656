export function formatTodo({ done, title, due }) {
  return `[${done ? "x" : " "}] ${title}${due ? ` due:${due}` : ""}`;
}

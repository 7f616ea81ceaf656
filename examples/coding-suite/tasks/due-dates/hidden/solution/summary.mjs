export function summarize(todos, today) {
  const open = todos.filter((todo) => !todo.done);
  const overdue = open.filter((todo) => todo.due && todo.due < today).length;
  return `${open.length} open, ${todos.length - open.length} done${overdue > 0 ? `, ${overdue} overdue` : ""}`;
}

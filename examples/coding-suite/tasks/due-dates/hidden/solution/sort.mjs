/** Open todos first, then by due date with undated ones last, and otherwise in the order given. */
export function sortTodos(todos) {
  return todos.toSorted((a, b) => a.done - b.done || !a.due - !b.due || (a.due ?? "").localeCompare(b.due ?? ""));
}

/** `graph` maps each package to those that it needs. Returns each package once, after all that it needs. */
export function buildOrder(graph) {
  const order = [];
  function visit(name, path) {
    if (order.includes(name)) return;
    if (path.includes(name)) throw new Error(`Cycle: ${[...path.slice(path.indexOf(name)), name].join(" -> ")}`);
    if (!Object.hasOwn(graph, name)) throw new Error(`${path.at(-1)} needs ${name}, which is unknown`);
    for (const needed of graph[name]) visit(needed, [...path, name]);
    order.push(name);
  }
  for (const name of Object.keys(graph)) visit(name, []);
  return order;
}

/** The descendants of `root`, each after its parent, with the lines that draw its place in the tree. */
export function* branches<Node>(
  root: Node,
  descendants: readonly Node[],
  parentOf: (node: Node) => Node | undefined,
): Iterable<{ node: Node; guide: string }> {
  const families = new Map<Node | undefined, Node[]>();
  for (const node of descendants) {
    const parent = parentOf(node);
    if (!families.get(parent)?.push(node)) families.set(parent, [node]);
  }

  function* below(parent: Node, indent: string): Iterable<{ node: Node; guide: string }> {
    const family = families.get(parent) ?? [];
    for (const node of family) {
      const isLast = node === family.at(-1);
      yield { node, guide: `${indent}${isLast ? "└─" : "├─"} ` };
      yield* below(node, `${indent}${isLast ? " " : "│"}  `);
    }
  }
  yield* below(root, "");
}

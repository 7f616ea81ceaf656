import { Phase, type Phased, type Phases } from "../../runs/phases.js";

/** The descendants of `root`, each after its parent, with the lines that draw its place in the tree. */
function* branches<Node>(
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

/** The same, with a workflow's agents under their phases, which must be among `descendants`. */
export function phasedBranches<Agent extends Phased>(
  root: Agent,
  descendants: readonly (Agent | Phase<Agent>)[],
  parentOf: (agent: Agent) => Agent | undefined,
  phases: Phases<Agent>,
): Iterable<{ node: Agent | Phase<Agent>; guide: string }> {
  return branches<Agent | Phase<Agent>>(root, descendants, (node) =>
    node instanceof Phase ? node.workflow : (phases.of.get(node) ?? parentOf(node)),
  );
}

// The scripts that both contenders run. Each agent's prompt holds the result of the stage before it.

const script = (name, body) => `export const meta = { name: "${name}", description: "A benchmark" };
const items = Array.from({ length: args.items }, (_, item) => item);
const stage = (n) => (last, item) => agent(\`Do stage \${n} of item \${item}, given \${last}.\`, { phase: \`Stage \${n}\` });
const tally = (rows, n) => \`\${rows.filter((row, item) => row === \`result \${n} of \${item}\`).length} items are done\`;
${body}
`;

/** `failing` is the step that fails when mending is measured, and `goal` the most requests that may mend it. */
export const SHAPES = {
  pipeline: {
    source: script("pipeline", "return tally(await pipeline(items, stage(1), stage(2), stage(3)), 3);"),
    stages: 3,
    mending: { items: 40, failing: "stage 1 of item 39", goal: 3 },
  },
  parallel: {
    source: script(
      "parallel",
      `let rows = items;
for (const n of [1, 2, 3]) rows = await parallel(rows.map((last, item) => async () => last === null ? null : stage(n)(last, item)));
return tally(rows, 3);`,
    ),
    stages: 3,
    mending: { items: 40, failing: "stage 1 of item 39", goal: 3 },
  },
  sequence: {
    source: script(
      "sequence",
      `const rows = [];
for (const item of items) rows.push(await stage(1)(item, item));
return tally(rows, 1);`,
    ),
    stages: 1,
    mending: { items: 10, failing: "stage 1 of item 2", goal: 1 },
  },
};

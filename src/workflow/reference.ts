// What a model is told of workflows, when it asks.
import type { WorkflowListing } from "./catalog.js";

const PURPOSE = `A workflow is plain JavaScript that starts agents and passes their results on. Only its return value comes back to you. Use one when a job has stages (find, then check each finding, then rank) or a loop.`;

const DIALECT = `export const meta = { name: "dead-code", description: "Finds unused exports, and has each doubted" };
const names = { type: "object", required: ["names"], properties: { names: { type: "array", items: { type: "string" } } } };
const verdict = { type: "object", required: ["unused"], properties: { unused: { type: "boolean" } } };
const rows = await pipeline(
  await glob(args.files),
  (file) => agent(\`Which exports of \${file} look unused?\`, { phase: "Find", label: file, schema: names, readOnly: true }),
  (found, file) => parallel(found.names.map((name) => async () => {
    const check = await agent(\`Is \${name} of \${file} used anywhere?\`, { phase: "Doubt", schema: verdict, readOnly: true });
    return check?.unused && { file, name };
  })),
);
return rows.flat().filter(Boolean);

- It begins with \`export const meta\`, a literal with \`name\` and \`description\`. Use \`await\` and \`return\` at the top. There is no import, file system, network or Node, and Date.now(), new Date() and Math.random() throw.
- agent(prompt, options): one child, which sees only its prompt. Gives its whole final text, or with \`schema\` (JSON Schema) the checked value, or null if it failed. Options: label, phase, schema, model, effort, agentType (as subagent_type), readOnly, disallowedTools, isolation: "worktree" (works on a copy, left on a branch), merge: true (works on a copy, merged before the call returns), verify (a command that must pass before that merge).
- pipeline(items, ...stages): each item moves on as soon as it can. A stage gets (last result, item, index). A throw or null ends that item as null. Prefer it to several parallel() calls in a row.
- parallel(functions): waits for all. One that throws gives null. Pass functions, not promises.
- sh(command) gives { code, stdout, stderr }, and takes { repeatable: true } if it does no harm to run it again; glob(pattern) gives paths; read(path) gives text. They cost no tokens, follow the rules for Bash, Glob and Read, and throw if denied.
- phase(title) groups the calls that follow. log(text) tells the user. args is what you passed. budget has total (or null), spent() and remaining(), in tokens. workflow(name, args) runs a saved one.
- Put what many prompts share first, so that it is cached. Check for null. Return only what you need.`;

export function referenceOf(howToCall: string, listings: readonly WorkflowListing[]): string {
  const usable = listings.filter(({ problem, needsTrust }) => !problem && !needsTrust);
  const lines = usable.map(({ name, description, whenToUse }) =>
    `- ${name}: ${description} ${whenToUse ?? ""}`.trimEnd(),
  );
  const names = lines.length > 0 ? [`Values of \`name\`:\n${lines.join("\n")}`] : [];
  return [PURPOSE, howToCall, DIALECT, ...names].join("\n\n");
}

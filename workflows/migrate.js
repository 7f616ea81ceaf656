export const meta = {
  name: "migrate",
  description: "Makes one change across many files, in copies, then checks the whole and repairs it",
  whenToUse:
    "For a rename, an upgrade or a port. args: the change, as text, or { task, files (globs), check, repairs }. Needs leave to edit.",
  verifyAt: "end",
  phases: [
    { title: "Discover", detail: "Find what must change, and split it" },
    { title: "Change", detail: "Shared groundwork first, then one agent for each part" },
    { title: "Check", detail: "Run the check on the whole, and repair" },
  ],
};

const given = typeof args === "string" ? { task: args } : (args ?? {});
if (!given.task?.trim())
  throw new Error('Say what to change, as in: brood workflow migrate "Replace moment with date-fns"');
const OUTPUT_CHARS = 12_000;

const object = (properties) => ({ type: "object", required: Object.keys(properties), properties });
const list = (items) => ({ type: "array", items });
const text = { type: "string" };
const endOf = ({ stdout, stderr }) => `${stdout.slice(-OUTPUT_CHARS)}\n${stderr.slice(-OUTPUT_CHARS)}`.trim();

const BRIEF = `You are one of several agents who make this change to the project:
<change>
${given.task}
</change>`;

phase("Discover");
const scope = given.files
  ? `\nOnly files that match these patterns may change: ${[given.files].flat().join(", ")}`
  : "";
const plan = await agent(
  `${BRIEF}

Your part is to plan it. Change nothing. Search for every place that must change, in tests, configuration and documentation too, and read enough of them to know the hard cases.${scope}
- "guide" is all that the others will know. Say exactly what becomes what, with a short example for each pattern, and what must stay as it is.
- "groundwork" is what must exist before the rest can be done, such as a new dependency, helper or type. Leave it empty if there is none.
- "parts" splits the files among agents who work at the same time. Each has up to about eight files that belong together. No file is in two parts, and none that must change is left out.
- "check" is the one command with which this project runs its tests and type checks, as its own scripts or documentation give it. Leave it empty if it has none.`,
  {
    label: "Plan the change",
    readOnly: true,
    schema: object({
      guide: text,
      groundwork: text,
      parts: list(object({ name: text, files: list(text) })),
      check: text,
    }),
  },
);
if (!plan) throw new Error("No plan was made. Resume to try again.");

const taken = new Set();
const parts = plan.parts
  .map(({ name, files }) => ({ name, files: files.filter((file) => !taken.has(file) && taken.add(file)) }))
  .filter(({ files }) => files.length > 0);
if (parts.length === 0 && !plan.groundwork.trim()) return `Nothing needs to change. ${plan.guide}`;

// A check of the user's that names each file has run on each change already.
const check = verify?.includes("{item}") ? "" : (verify ?? given.check ?? plan.check).trim();
// A resume runs it again, in place of an answer that is out of date or was cut off.
const runCheck = () => sh(check, { repeatable: true });
// Before the changes are paid for, this shows that the check may run.
const before = check && !verify ? await runCheck() : undefined;
if (before?.code) log(`\`${check}\` fails before any change.`);

phase("Change");
const GUIDE = `${BRIEF}
<guide>
${plan.guide}
</guide>
Change only what this needs, and keep to the style around it. Never weaken or remove a test to make it pass. End with a few lines on what you changed, and on anything that you left.`;
if (plan.groundwork.trim()) {
  const laid = await agent(`${GUIDE}\n\nYour part is the groundwork, and nothing more:\n${plan.groundwork}`, {
    label: "Groundwork",
    merge: true,
  });
  if (laid === null) throw new Error("The groundwork was not done, so nothing was built on it. Resume to try again.");
}
log(`Changing ${taken.size} files in ${parts.length} parts.`);
const change = ({ name, files }) =>
  agent(
    `${GUIDE}

Your part is the files below. Others change the rest at the same time, so tests may fail until all is merged. If a file of theirs needs something that the guide leaves out, say so, and do not edit it.
${files.join("\n")}`,
    { label: name, merge: true },
  );
const reports = await parallel(parts.map((part) => () => change(part)));
const undone = parts.filter((_, at) => reports[at] === null).map(({ name }) => name);
if (undone.length > 0) throw new Error(`These parts were not done: ${undone.join(", ")}. Resume to try them again.`);
const notes = parts.map(({ name }, at) => `### ${name}\n\n${reports[at]}`);

phase("Check");
for (let round = 1; check; round++) {
  const result = await runCheck();
  if (result.code === 0) break;
  if (round > (given.repairs ?? 3))
    throw new Error(
      `\`${check}\` still fails after ${round - 1} rounds of repair. Allow more with args.repairs.\n${endOf(result).slice(-1500)}`,
    );
  const repair = await agent(
    `${GUIDE}

All parts are merged, and \`${check}\` fails. This is round ${round} of repair. Run it, find the cause and mend that, in any file. Finish what was left half done, and do not take the change back.
<output>
${endOf(result)}
</output>`,
    { label: `Repair, round ${round}`, merge: true },
  );
  notes.push(`### Repair, round ${round}\n\n${repair ?? "It did not complete."}`);
}

const standing = check
  ? `\`${check}\` passes.`
  : verify
    ? "Each change passed its check."
    : "No check was run, since none was found.";
return `The change was made in ${parts.length} parts. ${standing}\n\n${notes.join("\n\n")}`;

// Everything that is said and read in a workload. It is seeded, so the server and the checks agree without talking.

const REMARK_CHARS = 800;
const REPORT_CHARS = 1200;

const WORDS = `account address batch buffer cache channel client column config cursor digest entry event field handler
  header index invoice item key ledger limit message offset order owner page payload queue record region request result
  route schema session socket status stream table token total user value version window worker`.split(/\s+/);

// Quotes, backslashes and line breaks matter: they are what JSON has to escape.
const CODE_LINES = [
  (word) => `import { ${word()}, ${word()} } from "./${word()}/${word()}.js";`,
  (word) => `export async function ${word()}_${word()}(${word()}, ${word()}) {`,
  (word) => `  const ${word()} = await ${word()}.${word()}(${word()}, { ${word()}: true });`,
  (word) => `  if (!${word()}.${word()}) throw new Error("The ${word()} has no ${word()}.");`,
  (word) => `  // Each ${word()} keeps its ${word()} until the ${word()} is closed.`,
  (word) => `  for (const ${word()} of ${word()}.split("\\n")) ${word()}.push(${word()});`,
  (word) => `  return ${word()}.${word()} ?? ${word()};`,
  () => "}",
];

export const PARENT_PROMPT = "Review every part of this project, with one child for each part.";

/** What every child's prompt begins with, if the workload has it. */
export const sharedBrief = ({ briefChars }) => (briefChars ? prose("How to review.", briefChars) : "");

export const childPrompt = (part, brief = "") => `${brief && `${brief}\n\n`}Read the files of part ${part} and report.`;

/** The part that a child's prompt names. */
export const partIn = (prompt) => Number(/files of part (\d+) /.exec(prompt)?.[1]);

export const filePath = (part, read) => `src/part-${part}-file-${read}.js`;

export const remark = (part, turn) => prose(`Part ${part}, step ${turn}.`, REMARK_CHARS);

export const report = (part) => prose(`Report on part ${part}.`, REPORT_CHARS);

export const parentAnswer = (reports) => `The review is done, from ${reports} reports.`;

export const range = (length) => Array.from({ length }, (_, index) => index);

/**
 * The parent's last words, or for a map the reports, one a line.
 * @param {import("./workloads.js").Workload} workload
 */
export function expectedAnswer({ kind, children }) {
  return kind === "map" ? range(children).map(report).join("\n") : parentAnswer(children);
}

/** Source code of exactly `bytes`, whose first and last lines name the file. */
export function fileText(path, bytes) {
  const pick = seededPicker(path);
  const word = () => pick(WORDS);
  const ending = `;\n// End of ${path}\n`;
  let text = `// ${path}`;
  while (text.length < bytes) text += `\n${pick(CODE_LINES)(word)}`;
  return text.slice(0, bytes - ending.length) + ending;
}

function prose(opening, chars) {
  const pick = seededPicker(opening);
  let text = opening;
  while (text.length < chars) text += ` The ${pick(WORDS)} passes its ${pick(WORDS)} to the ${pick(WORDS)}.`;
  return `${text.slice(0, chars - 1)}.`;
}

function seededPicker(seed) {
  let state = 0;
  for (const character of seed) state = (Math.imul(state, 131) + character.charCodeAt(0)) >>> 0;
  return (choices) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return choices[Math.floor((state / 2 ** 32) * choices.length)];
  };
}

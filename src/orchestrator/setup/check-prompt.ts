import { UsageError } from "../../base/errors.js";

const EXAMPLES = {
  run: { code: 'run({ prompt: "Summarise this project" })', command: 'brood run "Summarise this project"' },
  map: {
    code: 'map({ prompt: "Summarise {item}", glob: "src/**/*.ts" })',
    command: `brood map "Summarise {item}" --glob 'src/**/*.ts'`,
  },
};

export function checkPrompt(prompt: unknown, kind: keyof typeof EXAMPLES = "run"): string {
  const { code, command } = EXAMPLES[kind];
  if (typeof prompt !== "string") throw new UsageError(`The options need a prompt, as in: ${code}.`);
  if (prompt.trim() === "") throw new UsageError(`The prompt is empty. Say what the job is, as in: ${command}.`);
  return prompt;
}

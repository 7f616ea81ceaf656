import { CommanderError } from "commander";
import { messageOf, UsageError } from "../base/errors.js";
import { packageVersion } from "../base/version.js";
import { shellWord } from "../policy/verdict.js";
import { tuneEngine } from "./engine.js";
import { EXIT } from "./exit-codes.js";
import { buildConversation, buildProgram } from "./program.js";
import { canConverse, stderr } from "./terminal/output.js";

const ASKS_ABOUT_BROOD = /^(-h|--help|-V|--version)$/;

tuneEngine();

// The exit code is set and `process.exit` is not called, which would cut off output that a pipe has yet to take.
try {
  const version = packageVersion();
  const words = process.argv.slice(2);
  const [first = ""] = words;
  if (/^[^-].*\s/s.test(first))
    throw new UsageError(`That looks like a prompt, which goes after \`run\`: brood run ${shellWord(first)}`);
  const isBare = words.length === 0 || (first.startsWith("-") && !words.some((word) => ASKS_ABOUT_BROOD.test(word)));
  if (isBare && canConverse()) await buildConversation().parseAsync();
  else if (words.length > 0) await buildProgram(version).parseAsync();
  else buildProgram(version).outputHelp();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.completed : EXIT.usage;
  } else if (error instanceof UsageError) {
    stderr.line([{ text: "error: ", tone: "bad" }, error.message]);
    process.exitCode = EXIT.usage;
  } else {
    stderr.line([{ text: "error: ", tone: "bad" }, (error instanceof Error && error.stack) || messageOf(error)]);
    process.exitCode = EXIT.failed;
  }
}

import { resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import { readText, statOf } from "../../config/files/text-file.js";
import { expandHome } from "../../config/places.js";
import { redactKeys } from "../../model/connection.js";
import { hiddenValuesOf } from "../../policy/files.js";
import { compileMatcher } from "../../policy/hooks/matcher.js";
import { judge } from "../../policy/judge.js";
import { realPath } from "../../policy/paths.js";
import { Models } from "./models.js";
import type { Plan } from "./plan.js";
import { environmentOf, policyOf } from "./session.js";

const MAX_ATTACHED_BYTES = 100_000;
const MENTION = /(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g;

export type Attachment = { name: string } & ({ text: string } | { problem: string });

/** The files that a message names as `@path`. Any other `@word`, such as a person or a package, is only text. */
export function filesNamedIn(message: string, cwd: string): Map<string, string> {
  const files = new Map<string, string>();
  for (const [, quoted, word = ""] of message.matchAll(MENTION)) {
    const names = quoted ? [quoted] : [word, word.replace(/('s)?[.,:;!?)]{0,3}$/, "")];
    const name = names.find((each) => statOf(resolve(cwd, expandHome(each)))?.isFile());
    if (name) files.set(name, resolve(cwd, expandHome(name)));
  }
  return files;
}

/** Why only a Read call may get at the file, if that is so. */
async function objectionTo(path: string, plan: Plan): Promise<string | undefined> {
  const policy = policyOf(plan);
  const verdict = await judge("Read", { kind: "read", path }, policy, { file_path: path });
  if (!verdict.allowed) return verdict.reason;
  if (hiddenValuesOf(realPath(path), policy).length > 0) return "It holds secrets, which Read masks.";
  const isWatched = plan.hooks.some(
    ({ event, matcher }) => event.endsWith("ToolUse") && compileMatcher(matcher)("Read"),
  );
  return isWatched ? "A hook looks at what is read." : undefined;
}

/** The text of those files that the parent could have read unasked. */
export async function attach(files: ReadonlyMap<string, string>, plan: Plan): Promise<Attachment[]> {
  const attachments: Attachment[] = [];
  const { redact } = await surroundingsOf(plan);
  let room = MAX_ATTACHED_BYTES;
  for (const [name, path] of files) {
    const objection = await objectionTo(path, plan);
    const text = objection ? undefined : attempt(() => readText(path, room));
    room -= Buffer.byteLength(text ?? "");
    const problem = objection ?? `It is no text, or the message's files are over ${MAX_ATTACHED_BYTES / 1000} kB.`;
    attachments.push(text === undefined ? { name, problem } : { name, text: redact(text) });
  }
  return attachments;
}

/** The environment that the run gives to commands, and what takes its keys out of a text. */
export async function surroundingsOf(
  plan: Plan,
): Promise<{ env: Record<string, string>; redact: (text: string) => string }> {
  const models = new Models(plan, new AbortController().signal);
  return { env: environmentOf(plan, models.connections), redact: (text) => redactKeys(text, models.connections) };
}

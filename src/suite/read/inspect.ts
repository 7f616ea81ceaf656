import { resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import type { Fields, Value } from "../../config/data/value.js";
import { statOf } from "../../config/files/text-file.js";
import type { Files } from "../suite.js";
import type { Draft } from "./cases.js";
import { type Choices, LETTERS, lettersOf } from "./choices.js";
import type { Reading } from "./reading.js";
import { innerPath } from "./workspace.js";

/** A row of a dataset, with its target settled. */
export interface Row {
  at: Value;
  fields: Fields;
  vars: Map<string, string>;
  choices: Choices | undefined;
}

/** Reads the keys that a row shares with an Inspect sample, and passes on the other `fields`. */
export function inspectParts(
  { at, fields, vars, choices }: Row,
  named: ReadonlySet<string>,
  firstNumber: number | undefined,
  reading: Reading,
): Omit<Draft, "at" | "vars"> {
  const [input, files, setup] = ["input", "files", "setup"].map((key) => fields.get(key));
  if (setup && !/^(local)?$/.test(fields.get("sandbox")?.cell() ?? ""))
    setup.fail(
      "this set-up was written for a container, and would run on this machine. If that is safe, remove sandbox from the sample.",
    );
  if (fields.has("sandbox")) reading.warnings.add("The dataset's sandbox is ignored: attempts run in local folders.");
  const rest = new Map([...fields].filter(([key]) => key !== "files" && key !== "setup"));
  const parts = {
    fields: rest,
    prompt: input && messagesText(input),
    workspace: { files: filesOf(files), ...(setup && { setup: scriptOf(setup, reading) }) },
  };
  // `{ from }` and `{ content }` are the suite file's forms, and are read as they are there.
  if (files) rest.set("files", files.with(new Map([...files.fields("files")].filter(([, file]) => file.isMapping))));
  if (!choices?.texts.length) return parts;

  const list = choices.texts.map((option, index) => `${LETTERS[index]}) ${option}`).join("\n");
  const target = fields.get("target");
  const letters = target ? lettersOf(target, choices, firstNumber) : [];
  const wanted =
    letters.length > 1 ? "the letters of all the right choices, between commas" : "the letter of your choice";
  const menu = `${list}\n\nEnd your answer with a line "ANSWER: X", where X is ${wanted}.`;
  vars.set("choices", menu);
  if (!named.has("choices")) {
    const written = fields.get("prompt");
    if (parts.prompt !== undefined) parts.prompt += `\n\n${menu}`;
    else if (!written) at.fail("this case has choices, so defaults.prompt must hold {choices}.");
    else if (!written.text("prompt").includes("{choices}"))
      rest.set("prompt", written.with(`${written.text("prompt")}\n\n{choices}`));
  }
  return { ...parts, letters };
}

/** An agent starts from one prompt, so a conversation is written out in it. */
export function messagesText(input: Value): string {
  if (!input.isList) return input.text("input");
  const messages = input.items().map((message) => {
    const content = message.get("content") ?? message.fail("a message needs role and content.");
    if (content.content === null) message.fail("a message's content is null.");
    const parts = content.items().map((part) => {
      const text = part.isMapping ? part.get("text") : part;
      return text?.text("content") ?? part.fail("only text is supported in a message.");
    });
    return { role: message.get("role")?.text("role") ?? "user", text: parts.join("\n") };
  });
  const isDialogue = messages.some(({ role }) => role !== "user" && role !== "system");
  return messages.map(({ role, text }) => (isDialogue ? `${role}: ${text}` : text)).join("\n\n");
}

/** As in Inspect, each value is the path of a file if there is one, or else a data URL or the content itself. */
function filesOf(files: Value | undefined): Files {
  const texts = [...(files?.fields("files") ?? [])].filter(([, value]) => !value.isMapping);
  const entries = texts.map(([path, value]): [string, Files[string]] => {
    const from = pathIfThere(value);
    return [innerPath(value, path), from ? { from } : { content: contentOf(value) }];
  });
  return Object.fromEntries(entries);
}

function scriptOf(setup: Value, reading: Reading): string {
  const path = pathIfThere(setup);
  return path && statOf(path)?.isFile() ? reading.text(path) : contentOf(setup);
}

function pathIfThere(value: Value): string | undefined {
  const text = value.text("a file");
  const path = resolve(value.place.folder, text);
  return /\w/.test(text) && statOf(path) ? path : undefined;
}

function contentOf(value: Value): string {
  const text = value.text("a file");
  if (/^(https?|s3):\/\/\S+$/.test(text)) value.fail(`${text} is not fetched. Save it beside the dataset.`);
  // Taken for content, a path with a slip in it would fail every attempt with no word of why.
  if (/^[\w.-]+(\/[\w.-]+)*\/[\w-]+\.[a-z]\w{0,4}$/.test(text))
    value.fail(`there is no file ${resolve(value.place.folder, text)}.`);
  const encoded = /^data:[^,]*;base64,(.*)$/s.exec(text)?.[1];
  if (encoded === undefined) return text;
  return (
    attempt(() => new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from(encoded, "base64"))) ??
    value.fail("a data URL must hold UTF-8 text. Save a binary file beside the dataset, and give its path.")
  );
}

import { emitKeypressEvents, type Interface, type Key } from "node:readline";
import { nameOf } from "./editor.js";

const PASTE_END = "\x1b[201~";
/** How long a lone Escape may yet turn out to start a key's sequence. Node's own half second is felt. */
const ESCAPE_MS = 80;
/** Shift-Enter, from the terminals that tell it from Enter. */
const SHIFT_ENTER = "\x1b[13;2u";
const NEW_LINE_KEYS = new Set(["enter", "alt-return", "alt-enter"]);

/** `text` is typed or pasted, and never acts as a key. */
export type Input = { kind: "typed" | "pasted"; text: string } | { kind: "key"; name: string };

function inputOf(key: Key): Input {
  const { sequence = "" } = key;
  const name = nameOf(key);
  if (NEW_LINE_KEYS.has(name) || sequence === SHIFT_ENTER) return { kind: "typed", text: "\n" };
  return /^\P{Cc}+$/u.test(sequence) ? { kind: "typed", text: sequence } : { kind: "key", name };
}

/** Decodes what comes from `stream`, until the function returned is called. */
export function readKeys(stream: NodeJS.ReadableStream, onInput: (input: Input) => void): () => void {
  let paste: string[] | undefined;

  function onKey(_text: unknown, key: Key): void {
    if (!paste) {
      if (key.name === "paste-start") paste = [];
      else onInput(inputOf(key));
      return;
    }
    paste.push(key.sequence ?? "");
    // By its text and not its name: half a sequence at the end of a paste runs into the mark.
    if (!key.sequence?.endsWith("~") || !paste.slice(-PASTE_END.length).join("").endsWith(PASTE_END)) return;
    const text = paste.join("").slice(0, -PASTE_END.length).replace(/\r\n?/g, "\n");
    paste = undefined;
    onInput({ kind: "pasted", text });
  }

  emitKeypressEvents(stream, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
  stream.on("keypress", onKey).resume();
  return () => void stream.off("keypress", onKey).pause();
}

import type { AgentResult } from "../../index.js";
import { type AttemptWord, statusWord } from "../../runs/names.js";
import { toneOf } from "./format.js";
import type { Span } from "./text.js";

type Standing = Pick<AgentResult, "status" | "cause" | "parent_id"> & { undone?: boolean };

/** `outcome` is given for an attempt of a suite. */
export function statusSpan(agent: Standing, outcome?: AttemptWord): Span {
  const word = statusWord(agent, { isRoot: agent.parent_id === null, outcome });
  return agent.undone ? { text: `${word}, undone`, tone: "warn" } : { text: word, tone: toneOf(word) };
}

import type { Bytes } from "../../transcript/bytes.js";
import type { Entry } from "../../transcript/entry.js";
import { searchTool } from "./search.js";
import type { ModelRequest } from "../client.js";

export const CACHE_BREAKPOINT = { type: "ephemeral" } as const;

const COMMA = Buffer.from(",");
const OPEN_FIRST = Buffer.from('"messages":[{"role":"user","content":[');
const OPEN_USER = Buffer.from(']},{"role":"user","content":[');
const OPEN_ASSISTANT = Buffer.from(']},{"role":"assistant","content":[');
const CLOSE_WITH_BREAKPOINT = Buffer.from(`,"cache_control":${JSON.stringify(CACHE_BREAKPOINT)}}`);

// Siblings share their system prompt and tools, so those are serialised once for all of them.
const heads = new WeakMap<object, { system: string; bytes: Buffer }>();

function headOf({ system, tools: ownTools, conversational, ownBreakpoints, webSearch }: ModelRequest): Buffer {
  const tools = webSearch ? [...ownTools, searchTool(webSearch)] : ownTools;
  const known = heads.get(tools);
  if (known?.system === system && !ownBreakpoints) return known.bytes;
  const block = {
    type: "text",
    text: system.toWellFormed(),
    ...(conversational && !ownBreakpoints && { cache_control: CACHE_BREAKPOINT }),
  };
  const head = JSON.stringify({ ...(tools.length > 0 && { tools }), ...(system && { system: [block] }) });
  const bytes = Buffer.from(head === "{}" ? "{" : `${head.slice(0, -1)},`);
  if (!ownBreakpoints) heads.set(tools, { system, bytes });
  return bytes;
}

function tailOf({ model, maxTokens, effort, conversational }: ModelRequest, routing: object): Buffer {
  const fields = {
    ...routing,
    max_tokens: maxTokens,
    ...(conversational && model.adaptiveThinking && { thinking: { type: "adaptive", display: "summarized" } }),
    ...(effort && model.takesEffort && { output_config: { effort } }),
  };
  return Buffer.from(`]}],${JSON.stringify(fields).slice(1)}`);
}

/**
 * Where the last two user turns end. The last is cached for the next request. The one before is where the previous
 * request's entry stands, which a reply of many blocks would put beyond the API's look-back.
 */
function breakpointsOf(entries: readonly Entry[]): number[] {
  const ends: number[] = [];
  for (let index = entries.length - 1; index >= 0 && ends.length < 2; index--) {
    const endsTurn = index === entries.length - 1 || entries[index + 1]?.kind === "reply";
    if (endsTurn && entries[index]?.kind !== "reply") ends.push(index);
  }
  return ends;
}

/** The request's JSON in pieces, nearly all of them bytes that exist already. Nothing is serialised again. */
export function requestBody(request: ModelRequest, routing: object): Bytes[] {
  const { entries } = request;
  // A plain question has no next request to read what would be written, at a surcharge.
  const marksTurns =
    request.conversational && request.system && !request.ownBreakpoints && !request.leavesTurnsUnmarked;
  const breakpoints = marksTurns ? breakpointsOf(entries) : [];
  const pieces: Bytes[] = [headOf(request), OPEN_FIRST];
  let assistant = false;
  for (let index = 0; index < entries.length; index++) {
    const { kind, bytes } = entries[index] as Entry;
    if ((kind === "reply") !== assistant) {
      assistant = !assistant;
      pieces.push(assistant ? OPEN_ASSISTANT : OPEN_USER);
    } else if (index > 0) pieces.push(COMMA);
    if (breakpoints.includes(index)) pieces.push(bytes.subarray(0, -1), CLOSE_WITH_BREAKPOINT);
    else pieces.push(bytes);
  }
  pieces.push(tailOf(request, routing));
  return pieces;
}

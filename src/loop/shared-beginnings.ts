import { setImmediate } from "node:timers/promises";
import { getOrAdd } from "../base/lists.js";
import { DEFAULT_TYPE } from "../config/agent-types.js";
import { taskTool } from "../tools/task.js";
import type { ToolUseBlock } from "../transcript/content.js";

/** Less than this is not worth a cut in a prompt. */
const MIN_SHARED_CHARS = 500;
/** How much of a common beginning may be given up to end it with a line, or else with a word. */
const MAX_GIVEN_UP_CHARS = 200;

interface Brief {
  /** Its call's place in the reply. */
  index: number;
  prompt: string;
}

/** Groups of briefs that each share a beginning, and the characters that are then read and not written. */
interface Sharing {
  groups: { briefs: Brief[]; chars: number }[];
  gain: number;
}

function commonLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a.charCodeAt(length) === b.charCodeAt(length)) length++;
  return length;
}

/** The briefs, grouped by their character at `position`. */
function branchesOf(briefs: readonly Brief[], position: number): Brief[][] {
  const branches = new Map<string | undefined, Brief[]>();
  for (const brief of briefs) {
    getOrAdd(branches, brief.prompt[position], () => []).push(brief);
  }
  return [...branches.values()];
}

/**
 * A prompt has one breakpoint to spare, and the first of each group pays to write its beginning. So "part 1" and
 * "part 10" do best to stay with all the others, and two teams with long briefs of their own do best apart.
 */
function bestSharing(sorted: Brief[]): Sharing {
  if (sorted.length < 2) return { groups: [], gain: 0 };
  const chars = commonLength((sorted[0] as Brief).prompt, (sorted.at(-1) as Brief).prompt);
  const together = (briefs: Brief[]): Sharing => ({ groups: [{ briefs, chars }], gain: (briefs.length - 1) * chars });
  const branches = branchesOf(sorted, chars);
  if (branches.length === 1) return together(sorted);

  const options = branches.map((briefs) => ({ briefs, alone: bestSharing(briefs) }));
  const apart = joined(options.map(({ alone }) => alone));
  const staying = options.filter(({ briefs, alone }) => alone.gain <= briefs.length * chars);
  if (chars < MIN_SHARED_CHARS || staying.length === 0) return apart;
  const leaving = options.filter((option) => !staying.includes(option));
  const mixed = joined([together(staying.flatMap(({ briefs }) => briefs)), ...leaving.map(({ alone }) => alone)]);
  return mixed.gain > apart.gain ? mixed : apart;
}

function joined(parts: readonly Sharing[]): Sharing {
  return { groups: parts.flatMap(({ groups }) => groups), gain: parts.reduce((sum, { gain }) => sum + gain, 0) };
}

/** Where to cut prompts that agree in their first `chars`: between lines or words if it can be, never in a character. */
function cutOf(briefs: readonly Brief[], chars: number): number {
  const { prompt } = briefs[0] as Brief;
  if (briefs.every((brief) => brief.prompt.length === chars)) return chars;
  const ends = ["\n", " "].map((gap) => prompt.lastIndexOf(gap, chars - 1) + 1);
  const clean = ends.find((end) => end >= chars - MAX_GIVEN_UP_CHARS);
  return clean ?? (prompt.slice(0, chars).isWellFormed() ? chars : chars - 1);
}

function cutsOf(alike: Brief[]): [index: number, cut: number][] {
  return bestSharing(alike.sort((a, b) => (a.prompt < b.prompt ? -1 : 1))).groups.flatMap(({ briefs, chars }) => {
    const cut = cutOf(briefs, chars);
    return briefs.map(({ index }): [number, number] => [index, cut]);
  });
}

/** For the Task calls of a reply that begin alike, by their places in it: how much of each prompt to cache. */
export function sharedBeginnings(uses: readonly ToolUseBlock[]): Map<number, number> {
  // Children of another type or model read another cache, and items share their whole brief already.
  const kinds = new Map<string, Brief[]>();
  for (const [index, { name, input }] of uses.entries()) {
    const task = name === taskTool.name ? taskTool.input.safeParse(input).data : undefined;
    if (!task || task.items || task.items_file || task.prompt.length < MIN_SHARED_CHARS) continue;
    const kind = `${task.subagent_type || DEFAULT_TYPE} ${task.model ?? ""}`.toLowerCase();
    getOrAdd(kinds, kind, () => []).push({ index, prompt: task.prompt });
  }
  return new Map([...kinds.values()].flatMap(cutsOf));
}

const BEGINNINGS_KEPT = 32;
const PROMPTS_KEPT = 4;

/** The same for a script's calls, which come a few at a time. A cut that is in the cache is kept to. */
export class SharedPrefixes {
  readonly #groups = new Map<
    string,
    { beginnings: string[]; recent: string[]; waiting: string[]; cuts: Map<number, number> }
  >();
  #decided: Promise<void> | undefined;

  /** How much of the prompt to cache. Agents of different groups read different caches. */
  async cutOf(name: string, prompt: string): Promise<number | undefined> {
    const group = this.#groups.get(name) ?? {
      beginnings: [],
      recent: [],
      waiting: [],
      cuts: new Map<number, number>(),
    };
    this.#groups.set(name, group);
    const index = prompt.length < MIN_SHARED_CHARS ? -1 : group.waiting.push(prompt) - 1;
    await (this.#decided ??= setImmediate().then(() => this.#decide()));
    const cut = group.cuts.get(index) ?? 0;
    const known = Math.max(0, ...group.beginnings.map((each) => (prompt.startsWith(each) ? each.length : 0)));
    if (cut < known + MIN_SHARED_CHARS) return known || cut || undefined;
    group.beginnings = [...group.beginnings.slice(1 - BEGINNINGS_KEPT), prompt.slice(0, cut)];
    return cut;
  }

  #decide(): void {
    this.#decided = undefined;
    for (const group of this.#groups.values()) {
      const { waiting, recent } = group;
      if (waiting.length === 0) continue;
      group.cuts = new Map(cutsOf([...waiting, ...recent].map((prompt, index) => ({ index, prompt }))));
      Object.assign(group, { waiting: [], recent: [...recent, ...waiting].slice(-PROMPTS_KEPT) });
    }
  }
}

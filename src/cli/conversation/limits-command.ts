import { UsageError } from "../../base/errors.js";
import { asSettings } from "../../base/records.js";
import type { Limits } from "../../index.js";
import {
  LIMIT_NAMES,
  type LimitChanges,
  limitsOf,
  limitValue,
  limitWord,
  parseLimitChanges,
} from "../../runs/limits.js";
import { parseLimit } from "../numbers.js";
import type { Line } from "../terminal/text.js";
import type { Dialogue } from "./dialogue.js";
import { toned } from "./rows.js";

const EXAMPLE = "/limits concurrency 4";
const WORD_WIDTH = 20;

function changesIn(text: string): LimitChanges {
  const words = text.split(/[\s=]+/);
  const changes: LimitChanges = {};
  for (let index = 0; index < words.length; index += 2) {
    const [word = "", value] = words.slice(index);
    const name = LIMIT_NAMES.find((known) => limitWord(known) === word.replace(/^--/, ""));
    if (!name) throw new UsageError(`"${word}" is no limit. There are: ${LIMIT_NAMES.map(limitWord).join(", ")}.`);
    if (!value) throw new UsageError(`Give ${word} a value, as in: ${EXAMPLE}`);
    changes[name] = parseLimit(name, value, word);
  }
  return parseLimitChanges(changes);
}

function limitLines(limits: Limits): Line[] {
  return [
    ...LIMIT_NAMES.map((name) => `  ${limitWord(name).padEnd(WORD_WIDTH)}${limitValue(name, limits[name])}`),
    toned(`Change one as in: ${EXAMPLE}`, "dim"),
  ];
}

/** Shows the limits, or changes them. A run that was paused then goes on. */
export async function limitsCommand({ link, settings, result }: Dialogue, text: string): Promise<Line[]> {
  const { job } = link;
  if (!text) return limitLines(limitsOf(settings));
  const changes = changesIn(text);
  // An event tells of a change to a live run.
  if (job) return job.setLimits(changes).then(() => []);
  if (Object.values(changes).includes(null))
    throw new UsageError("A limit can be lifted only while agents are at work. Give a higher number instead.");
  const options = asSettings(changes);
  if (result?.status === "paused") await link.start(undefined, options);
  else link.prefer(options);
  Object.assign(settings, options);
  return link.job ? [] : limitLines(limitsOf(settings));
}

/** A place in a sentence that names a possible answer. */
export interface Mention {
  text: string;
  start: number;
  end: number;
  /** What it may stand for, in a form that is the same however it is written. None for a formula or a date. */
  values: string[];
}

/** How to find answers of one kind, such as numbers, in a sentence. */
export interface Kind {
  /** For "It gives no number". */
  name: string;
  mentionsIn(sentence: string): Mention[];
  /** Whether two neighbours are offered side by side, and neither is chosen. */
  areListed(sentence: string, first: Mention, second: Mention): boolean;
  /** Whether the first after a marker is the answer even if other words come before it. */
  takesFirst?: boolean;
  /** Whether one counts only in the closing sentence, or at the very start. */
  isWord?: boolean;
}

const JOINT = /^(?:[\s,;/&+"'.-]|\b(?:and|or|maybe|perhaps|possibly|option|choice|to)\b)*$/i;

/** Whether only punctuation, "and" or "or" stands between them. */
export function areJoined(sentence: string, first: Mention, second: Mention): boolean {
  return JOINT.test(sentence.slice(first.end, second.start));
}

export function areAlternatives(sentence: string, first: Mention, second: Mention): boolean {
  return /\b(?:or|maybe|perhaps|possibly)\b/i.test(sentence.slice(first.end, second.start));
}

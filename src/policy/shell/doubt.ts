import { oneLine } from "../../base/text.js";

/** Thrown on meeting anything whose effect is not certain. The message is a clause that says what. */
export class Doubt extends Error {}

export function quote(text: string): string {
  return `\`${oneLine(text, 60)}\``;
}

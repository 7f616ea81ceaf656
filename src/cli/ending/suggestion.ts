import type { Line } from "../terminal/text.js";

export function suggestion(purpose: string, args: string): Line {
  return [`${purpose}: `, { text: `brood ${args}`, tone: "bold" }];
}

/** Someone who came by `npm start` has no `brood` on their PATH. */
export function checkoutHint(): Line[] {
  const cameByNpm = process.argv[1]?.endsWith("/scripts/start.js");
  return cameByNpm ? [[{ text: "In this checkout, type `npm start --` in place of `brood`.", tone: "dim" }]] : [];
}

/** Most code that walks a value recurses, JSON.stringify too, and runs out of stack at a depth that varies. */
export const MAX_NESTING = 200;
export const TOO_DEEP = `nested more than ${MAX_NESTING} levels deep`;

export function nestsTooDeeply(value: unknown, room = MAX_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((item) => nestsTooDeeply(item, room - 1));
}

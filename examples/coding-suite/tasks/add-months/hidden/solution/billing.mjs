/** Dates are `YYYY-MM-DD`. */
export function addMonths(date, months) {
  const moved = new Date(date);
  const day = moved.getUTCDate();
  // Day 0 of a month is the last of the one before.
  moved.setUTCMonth(moved.getUTCMonth() + months + 1, 0);
  moved.setUTCDate(Math.min(day, moved.getUTCDate()));
  return moved.toISOString().slice(0, 10);
}

/** The first `count` dates on which a monthly plan renews. */
export function renewals(start, count) {
  return Array.from({ length: count }, (_, index) => addMonths(start, index + 1));
}

/** Merges the `[start, end]` ranges that overlap or touch, in order of start. The input is left as it was. */
export function mergeRanges(ranges) {
  const merged = [];
  for (const range of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && range[0] <= last[1]) last[1] = Math.max(last[1], range[1]);
    else merged.push([...range]);
  }
  return merged;
}

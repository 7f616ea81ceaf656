/** The same for `allowed-tools`, `allowedTools` and `Allowed_Tools`. */
export function bareKey(key: string): string {
  return key.toLowerCase().replace(/[^a-z0-9]/g, "");
}

/** The one of `known` that `key` is another spelling of, or one slip away from. */
export function nearMiss(key: string, known: readonly string[]): string | undefined {
  const bare = bareKey(key);
  return known.find((name) => (name.length > 3 ? withinOneSlip(bare, bareKey(name)) : bare === name));
}

/** One letter added, dropped or changed, or two swapped. */
function withinOneSlip(a: string, b: string): boolean {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [x, y] = [a.slice(same), b.slice(same)];
  const swapped = x[0] === y[1] && x[1] === y[0] && x.slice(2) === y.slice(2);
  return swapped || x.slice(1) === y.slice(1) || x.slice(1) === y || x === y.slice(1);
}

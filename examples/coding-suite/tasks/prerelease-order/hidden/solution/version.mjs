function parse(version) {
  const [, core, prerelease] = /^([\d.]+)(?:-([^+]+))?/.exec(version);
  return { core: core.split("."), prerelease: prerelease?.split(".") };
}

function compareIdentifiers(a, b) {
  const [aIsNumber, bIsNumber] = [a, b].map((identifier) => /^\d+$/.test(identifier));
  if (aIsNumber && bIsNumber) return a - b;
  if (aIsNumber || bIsNumber) return aIsNumber ? -1 : 1;
  return Number(a > b) - Number(a < b);
}

function compareLists(a, b) {
  const orders = a.slice(0, b.length).map((identifier, index) => compareIdentifiers(identifier, b[index]));
  return orders.find(Boolean) ?? a.length - b.length;
}

/** Negative if `a` comes before `b`, positive if after, and 0 if they rank the same. */
export function compareVersions(a, b) {
  const [left, right] = [a, b].map(parse);
  const order = compareLists(left.core, right.core);
  if (order !== 0) return order;
  if (left.prerelease && right.prerelease) return compareLists(left.prerelease, right.prerelease);
  return Number(!left.prerelease) - Number(!right.prerelease);
}

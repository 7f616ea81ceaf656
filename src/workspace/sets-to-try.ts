/** Each costs a run of the check. This covers every set of up to four changes, and all but any one of fifteen. */
const MAX_SETS = 16;

function* setsOf<Member>(members: readonly Member[], size: number): Generator<Member[]> {
  if (size === members.length) return yield [...members];
  if (size === 0) return yield [];
  const [first, ...rest] = members;
  for (const others of setsOf(rest, size - 1)) yield [first as Member, ...others];
  yield* setsOf(rest, size);
}

/** All the members, then all but one, and so on, for as long as every set of that size can be tried. */
export function* setsToTry<Member>(members: readonly Member[]): Generator<Member[]> {
  let [count, total] = [1, 1];
  for (let size = members.length; size > 0 && total <= MAX_SETS; size--) {
    yield* setsOf(members, size);
    count = (count * size) / (members.length - size + 1);
    total += count;
  }
}

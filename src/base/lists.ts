/** Removes the first item that matches, and gives it. */
export function takeFirst<Item>(items: Item[], matches: (item: Item) => boolean): Item | undefined {
  const index = items.findIndex(matches);
  return index === -1 ? undefined : items.splice(index, 1)[0];
}

/** How many items two sequences share at their start, and how many more at their end. */
export function sharedEnds<Item>(one: ArrayLike<Item>, other: ArrayLike<Item>): [head: number, tail: number] {
  const most = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < most && one[head] === other[head]) head++;
  while (head + tail < most && one[one.length - 1 - tail] === other[other.length - 1 - tail]) tail++;
  return [head, tail];
}

type Table<Key, Value> = { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown };

/** The value for `key`, which `make` gives the first time. */
export function getOrAdd<Key, Value>(table: Table<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  const value = table.get(key) ?? make();
  table.set(key, value);
  return value;
}

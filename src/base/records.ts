/** A plain object, as JSON and YAML have them. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Without the keys whose value is undefined, which would hide a lower layer's. */
export function defined<Given extends object>(options: Given): Given {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Given;
}

/** Changes in which `null` unsets a key, in the form that unsets it when they are assigned to settings. */
export function asSettings<Changes extends object>(
  changes: Changes,
): { [Key in keyof Changes]: Exclude<Changes[Key], null> } {
  return Object.fromEntries(Object.entries(changes).map(([key, value]) => [key, value ?? undefined])) as never;
}

/** Those of its fields that are defined, and that `keep` wants. */
export function pick<Fields extends object, Name extends string = string>(
  fields: Fields,
  keep: (name: Name) => boolean,
): Fields {
  return Object.fromEntries(Object.entries(defined(fields)).filter(([name]) => keep(name as Name))) as Fields;
}

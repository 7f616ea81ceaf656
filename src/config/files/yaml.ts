import { isRecord } from "../../base/records.js";
// The package is CommonJS, so in the bundle only a static import gets its named exports. This file is the lazy one.
import { parse } from "yaml";

/** Undefined unless `source` is a valid YAML mapping. */
export function asYaml(source: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = parse(source, { logLevel: "error" }) ?? {};
    // An alias can make a value hold itself, on which this throws.
    JSON.stringify(value);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

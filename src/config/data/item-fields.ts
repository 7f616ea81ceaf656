import { UsageError } from "../../base/errors.js";
import { fieldOf, recordOf, valueText } from "../../base/item.js";
import { firstNames } from "../../base/text.js";
import { nearMiss } from "../files/near-miss.js";

const FIELDS_SHOWN = 12;

/** Refuses a field that no item has, since every child would be paid to work on nothing. It gives warnings of lesser gaps. */
export function checkFields(items: readonly string[], named: readonly string[]): string[] {
  if (named.length === 0 || items.length === 0) return [];
  const records = items.map(recordOf);
  // It may be code that the prompt quotes.
  if (!records.some(Boolean))
    return [
      `{item.${named[0]}} stays as it is written, since the items have no fields. Those come from JSON, JSONL or CSV.`,
    ];
  return named.flatMap((name) => {
    const lacking = records.flatMap((record, index) => (valueText(fieldOf(record, name)) === "" ? [index + 1] : []));
    if (lacking.length === 0) return [];
    if (records.some((record) => fieldOf(record, name) !== undefined))
      return [
        `${lacking.length} of ${items.length} items have no value for {item.${name}}. The first is number ${lacking[0]}.`,
      ];
    const known = [...new Set(records.flatMap((record) => Object.keys(record ?? {})))];
    const meant = nearMiss(name, known);
    throw new UsageError(
      `No item has the field {item.${name}}. ${meant ? `Did you mean {item.${meant}}?` : `The fields are ${firstNames(known, FIELDS_SHOWN)}.`}`,
    );
  });
}

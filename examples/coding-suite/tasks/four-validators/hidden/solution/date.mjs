/**
 * Whether the text is a day of the Gregorian calendar, written exactly as YYYY-MM-DD.
 */
export function isDate(text) {
  if (!/^\d{4}-\d{2}-\d{2}$/.test(text)) return false;
  return new Date(text).toJSON()?.startsWith(text) ?? false;
}

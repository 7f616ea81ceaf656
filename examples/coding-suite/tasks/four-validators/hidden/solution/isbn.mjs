/**
 * Whether the text is an ISBN-13: 13 digits, with any hyphens ignored, that start with 978 or 979.
 * Weighted 1, 3, 1, 3 and so on, the digits sum to a multiple of 10.
 */
export function isIsbn(text) {
  const digits = text.replaceAll("-", "");
  if (!/^97[89]\d{10}$/.test(digits)) return false;
  return digits.split("").reduce((sum, digit, index) => sum + digit * (index % 2 ? 3 : 1), 0) % 10 === 0;
}

/**
 * Whether the text is a card number: 12 to 19 digits, with any spaces ignored, that pass the Luhn check.
 */
export function isCardNumber(text) {
  const digits = text.replaceAll(" ", "");
  if (!/^\d{12,19}$/.test(digits)) return false;
  const doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
  const values = digits
    .split("")
    .reverse()
    .map((digit, index) => (index % 2 ? doubled[digit] : Number(digit)));
  return values.reduce((sum, value) => sum + value) % 10 === 0;
}

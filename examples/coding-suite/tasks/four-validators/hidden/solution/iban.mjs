/**
 * Whether the text is an IBAN, with spaces and letter case ignored: 2 letters, 2 digits, then 11 to 30 of either.
 * With the first four moved to the end, and A to Z written as 10 to 35, it leaves 1 when divided by 97.
 */
export function isIban(text) {
  const iban = text.replaceAll(" ", "").toUpperCase();
  if (!/^[A-Z]{2}\d{2}[A-Z\d]{11,30}$/.test(iban)) return false;
  const digits = (iban.slice(4) + iban.slice(0, 4)).replace(/[A-Z]/g, (letter) => Number.parseInt(letter, 36));
  return BigInt(digits) % 97n === 1n;
}

import assert from "node:assert/strict";
import { test } from "node:test";
import { isCardNumber } from "./card.mjs";
import { isDate } from "./date.mjs";
import { isIban } from "./iban.mjs";
import { isIsbn } from "./isbn.mjs";

function testValidator(validate, valid, invalid) {
  return test(validate.name, () => {
    for (const text of valid) assert.equal(validate(text), true, text);
    for (const text of ["", ...invalid]) assert.equal(validate(text), false, text);
  });
}

await testValidator(isIsbn, ["978-0-306-40615-7", "9780306406157"], ["9780306406158", "0000000000000", "978030640615"]);
await testValidator(
  isCardNumber,
  ["4242 4242 4242 4242", "378282246310005"],
  ["4242424242424241", "0", "4242-4242-4242"],
);
await testValidator(
  isIban,
  ["GB82 WEST 1234 5698 7654 32", "de89370400440532013000"],
  ["GB82WEST12345698765433", "GB82"],
);
await testValidator(isDate, ["2024-02-29", "2000-02-29"], ["1900-02-29", "2023-04-31", "2023-13-01", "2023-1-01"]);

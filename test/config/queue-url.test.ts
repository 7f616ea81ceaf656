import { expect, test } from "vitest";
import { queueKindOf } from "../../src/config/queue-url.js";

test("an @ in a parameter must be escaped, unless that is a password", () => {
  expect(queueKindOf("postgres://127.0.0.1/db?user=me%40server&password=a@b")).toBe("postgres");
  expect(() => queueKindOf("postgres://127.0.0.1/db?user=me@server")).toThrow(/%40/);
});

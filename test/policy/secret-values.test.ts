import fc from "fast-check";
import { expect, it } from "vitest";
import { Mask } from "../../src/policy/mask.js";
import { secretsIn } from "../../src/policy/secret-values.js";

it.each([
  "url = https://me:s3cret-value@example.com/a.git",
  "url = https://s3cret-value@example.com/a.git",
  '"headers": { "Authorization": "Bearer s3cret-value" }',
  '"args": [\n  "--api-key",\n  "s3cret-value"\n]',
  '"command": "serve --token s3cret-value --port 80"',
  '"url": "https://example.com/mcp?api_key=s3cret-value&x=1"',
  '"allow": ["Bash(TOKEN=s3cret-value npm publish)"]',
  '"env": { "ANYTHING": "s3cret-value" }',
  "export DB_PASSWORD='s3cret-value' # production",
  "+//registry.example.com/:_authToken=s3cret-value\r\n",
  "machine example.com login me password s3cret-value",
  "npmAuthToken: s3cret-value",
  "auth=true password=s3cret-value",
  "URL_PARTS=x?y=1&token=s3cret-value",
])("finds the secret in %j", (text) => {
  expect(secretsIn(text)).toContain("s3cret-value");
});

it("finds none in ordinary settings", () => {
  const text = `url = git@example.com:a/b.git\nurl = ssh://git@example.com/a\ncredential.helper=store\nsigningkey = ~/.ssh/id.pub
    "env": { "TOKEN": "\${TOKEN}", "ANTHROPIC_MODEL": "claude-opus-5-5", "MAX_THINKING_TOKENS": "10000" }, "author": "Someone"`;
  expect(secretsIn(text)).toEqual([]);
});

it("masks a stream as it would the whole, however that is cut", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "é") });
  const property = fc.property(fc.array(text.filter(Boolean), { maxLength: 3 }), fc.array(text), (values, chunks) => {
    const mask = new Mask(values);
    const output: Buffer[] = [];
    const stream = mask.stream((chunk) => output.push(chunk));
    for (const chunk of chunks) stream.add(Buffer.from(chunk));
    stream.end();
    expect(Buffer.concat(output)).toEqual(mask.apply(Buffer.from(chunks.join(""))));
    for (const value of values) expect(Buffer.concat(output).includes(value)).toBe(false);
  });
  fc.assert(property, { seed: 13, numRuns: 500 });
});

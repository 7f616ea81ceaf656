import { expect, it } from "vitest";
import { shellEnvironment } from "../../src/process/environment.js";

it.each([
  "ANTHROPIC_API_KEY",
  "ANTHROPIC_AUTH_TOKEN",
  "ANTHROPIC_CUSTOM_HEADERS",
  "CLAUDE_CODE_OAUTH_TOKEN",
  "OPENAI_API_KEY",
  "AZURE_OPENAI_API_KEY",
  "OPENROUTER_API_KEY",
  "CDPATH",
])("withholds %s", (name) => {
  expect(shellEnvironment({ [name]: "dummy" })).not.toHaveProperty(name);
});

it("keeps other variables, but overrides the editor and pager", () => {
  const env = shellEnvironment({ PATH: "/bin", UNSET: undefined, GIT_EDITOR: "vim", PAGER: "less" });
  expect(env).toMatchObject({ PATH: "/bin", GIT_EDITOR: "false", PAGER: "cat" });
  expect(env).not.toHaveProperty("UNSET");
});

it("gives the user's own variables the last word", () => {
  const extra = { TERM: "xterm", OPENAI_API_KEY: "dummy" };
  expect(shellEnvironment({}, extra)).toMatchObject(extra);
});

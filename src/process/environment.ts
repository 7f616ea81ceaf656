const MODEL_CREDENTIALS = [
  /^(ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|BROOD)_(.*_)?(KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|CREDENTIALS|HEADERS)$/,
  /^(GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|MISTRAL|GROQ|COHERE|DEEPSEEK|XAI|OPENROUTER|TOGETHER|FIREWORKS|PERPLEXITY|LITELLM)_API_KEY$/,
  /^(OLLAMA|MOONSHOT)_API_KEY$/,
  /^(AWS_BEARER_TOKEN_BEDROCK|CLOUDSDK_AUTH_ACCESS_TOKEN)$/,
  // Whoever can write to a queue can spend its workers' keys.
  /^BROOD_QUEUE$/,
];

/** These would make a command line mean something other than what the permission check read in it. */
const CHANGES_MEANING =
  /^(CDPATH|GLOBIGNORE|BASHOPTS|SHELLOPTS|GREP_OPTIONS|POSIXLY_CORRECT|RIPGREP_CONFIG_PATH|BASH_FUNC_.*)$/;

/** `TERM` and `NO_COLOR` stay as the user has them: tests depend on them, and a pipe gets no colour anyway. */
const NON_INTERACTIVE = {
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "false",
  GIT_SEQUENCE_EDITOR: "false",
  GIT_MERGE_AUTOEDIT: "no",
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  GH_PAGER: "cat",
  AWS_PAGER: "",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "false",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GH_PROMPT_DISABLED: "1",
  PIP_NO_INPUT: "1",
  DEBIAN_FRONTEND: "noninteractive",
  // Otherwise one agent's `git status` takes the index lock and fails another's `git add`.
  GIT_OPTIONAL_LOCKS: "0",
};

/** The values of the variables that hold a provider's key. */
export function modelKeysIn(base: NodeJS.ProcessEnv): string[] {
  const holdsKey = (name: string): boolean =>
    /_(KEY|TOKEN|SECRET)(_|$)/.test(name) && MODEL_CREDENTIALS.some((pattern) => pattern.test(name));
  return Object.keys(base).flatMap((name) => (holdsKey(name) && base[name]?.trim()) || []);
}

/** The environment for commands that nobody watches. `extra` is the user's own choice, and is passed on as it is. */
export function shellEnvironment(base: NodeJS.ProcessEnv, extra: Record<string, string> = {}): Record<string, string> {
  const inherited: Record<string, string> = {};
  for (const [name, value] of Object.entries(base)) {
    const withheld = CHANGES_MEANING.test(name) || MODEL_CREDENTIALS.some((pattern) => pattern.test(name));
    if (value !== undefined && !withheld) inherited[name] = value;
  }
  return { ...inherited, ...NON_INTERACTIVE, ...extra };
}

import { LLMock } from "@copilotkit/aimock";
import { run } from "brood";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { KEY, UNANNOUNCED, WAYS } from "../support/providers/index.js";
import { collect, statuses, task, until } from "../support/scene.js";
import { everythingIn, PNG, providerScene, type Way } from "./fronts.js";

const FILES = { "shot.png": PNG, "key.txt": KEY, "long.txt": "a line of some words\n".repeat(900) };

/** Each mishap happens once, and the parent's second request is first left hanging. */
function eventfulRun() {
  const happened = new Set<string>();
  const first = (what: string) => !happened.has(what) && Boolean(happened.add(what));
  const look = ({ turn, body, text }: ScriptedRequest): ScriptedReply => {
    if (first("limit")) return { error: { status: 429, headers: { "retry-after": "0" } } };
    if (first("break"))
      return { thinking: "A thought that is lost.", text: "Words that are lost too.", fault: "close" };
    if (turn === 0)
      return {
        thinking: "I should look at the picture.",
        text: "Looking.",
        calls: [call("Read", { file_path: "shot.png" })],
      };
    return JSON.stringify(body).includes('"type":"image"') ? "seen" : /could not see it/.test(text) ? "unseen" : "lost";
  };
  const read = ({ turn, inputTokens }: ScriptedRequest): ScriptedReply => {
    if (happened.has("overflow")) return `shrunk to ${inputTokens < 15_000}`;
    if (turn < 3)
      return { thinking: `Part ${turn} next.`, calls: [call("Read", { file_path: "long.txt", offset: turn + 1 })] };
    first("overflow");
    return {
      error: { status: 400, message: `prompt is too long: ${inputTokens} tokens > ${inputTokens - 1} maximum` },
    };
  };
  const script = (request: ScriptedRequest): ScriptedReply => {
    const { prompt, turn, results, toolNames } = request;
    if (toolNames.length === 0) return "A summary of the reading.";
    if (prompt !== "lead") return (prompt === "look" ? look : read)(request);
    const secrets = [call("Bash", { command: "env" }), call("Read", { file_path: "key.txt" })];
    if (turn === 0)
      return { thinking: "Two children will do, naïvely.", calls: [task("look"), task("read"), ...secrets] };
    return first("kill")
      ? { fault: "hang" }
      : results
          .slice(0, 2)
          .map(({ text }) => text)
          .join("\n");
  };
  return { script, happened };
}

/** One way for each protocol. The others speak one of these. */
const PROTOCOLS = ["anthropic", "openai-responses", "openai-chat", "google"];

const cases: [string, Way, learns: RegExp | undefined][] = [
  ...Object.entries(WAYS).map(([name, way]): (typeof cases)[number] => [
    name,
    way,
    { deepseek: /image_url/, "openai-chat": /max_completion/ }[name],
  ]),
  ["openai/ at DeepSeek", UNANNOUNCED.deepseek, /image_url|reasoning_content/],
  ["openai/ at Mistral", UNANNOUNCED.mistral, /stream_options|after role 'tool'/],
  ["openai/ at Gemini", UNANNOUNCED.gemini, /missing a thought_signature/],
];

test.for(cases)(
  "%s takes a delegating run through reasoning, an image, an overflow, a rate limit, a broken stream, a kill and a resume",
  async ([name, way, learns]) => {
    fullOnly(!PROTOCOLS.includes(name));
    const { script, happened } = eventfulRun();
    const { reach, start, command, server, home } = await providerScene(script, { files: FILES });
    const { env, refused, returned, requests } = await reach(way);
    const models = ["--model", "--child-model", "--small-model"].flatMap((flag) => [flag, way.model]);
    const running = start(["run", "lead", ...models, "--effort=high", "--allow=Bash", "--retry-delay=0.002"], { env });
    await until(() => happened.has("kill") || running.child.exitCode !== null);
    expect(running.child.exitCode, running.output.stderr).toBeNull();
    running.child.kill("SIGKILL");
    await running.done;
    const beforeKill = requests.at(-1);

    const { stdout, stderr, code } = await command(["resume", "--json"], { env });
    expect(code, stderr).toBe(0);
    const result = JSON.parse(stdout);
    expect(statuses(result)).toEqual(["completed", "completed"]);
    expect(result.result).toContain(/deepseek/i.test(name) ? "unseen" : "\nseen");
    expect(result.result).toContain("shrunk to true");
    expect(requests.at(-1).raw.toString()).toBe(beforeKill.raw.toString());
    expect(refused.filter((message) => !learns?.test(message))).toEqual([]);

    if (name !== "openai-chat")
      expect([...returned]).toEqual(expect.arrayContaining(["Two children will do, naïvely.", "Part 1 next."]));
    const whole = server.requests.filter(({ finished }) => finished);
    expect(result.usage.output_tokens).toBe(whole.reduce((sum, { usage }) => sum + usage.output_tokens, 0));
    if (name === "ollama") return expect(result.total_cost_usd).toBe(0);
    if (name in WAYS) expect(result.total_cost_usd).toBeGreaterThan(0);
    expect(everythingIn(home)).not.toContain(KEY);
  },
);

test.for([
  ["anthropic", ""],
  ["openai-responses", ""],
  ["openai-chat", ""],
  ["google", ""],
  ["deepseek", "/v1"],
  ["mistral", ""],
  ["openrouter", ""],
  ["ollama", ""],
  ["foundry", ""],
  ["bedrock", ""],
] as const)("%s delegates against aimock", async ([name, path]) => {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  const last = ({ messages }: { messages: { role: string; content: unknown }[] }) => JSON.stringify(messages.at(-1));
  mock.on({ predicate: (request) => last(request).includes("The child's word.") }, { content: "All is done." });
  mock.on({ predicate: (request) => last(request).includes("Say a word") }, { content: "The child's word." });
  mock.on(
    { predicate: () => true },
    { toolCalls: [{ name: "Task", arguments: JSON.stringify({ description: "word", prompt: "Say a word" }) }] },
  );
  const url = await mock.start();
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await mock.stop();
  });
  const { model, env } = WAYS[name];
  for (const [variable, value] of Object.entries<string>(env(url + path)))
    vi.stubEnv(variable, value.replace(/\/anthropic$/, ""));
  const job = run({
    prompt: "lead",
    model,
    childModel: model,
    smallModel: model,
    cwd: tempFolder(),
    home: tempFolder(),
    maxTurns: 3,
  });
  const { result, of } = await collect(job);
  expect([result.result, statuses(result), of("retry")], JSON.stringify(result.errors)).toEqual([
    "All is done.",
    ["completed"],
    [],
  ]);
  // On some protocols aimock reports no usage, and the cap must hold all the same.
  expect(of("usage").map(({ usage }) => usage.input_tokens > 0 && usage.output_tokens > 0)).toEqual([true, true, true]);
});

import { spawnSync } from "node:child_process";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { findProvider } from "@pydantic/genai-prices";
import { map, resume, run, runSuite } from "brood";
import { call } from "brood/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { claudePrice, costOf, worstCase } from "../../src/model/catalog.js";
import { resolveConnection } from "../../src/model/connection.js";
import { classify } from "../../src/model/faults.js";
import { listedFacts } from "../../src/model/price-list.js";
import { usesResponses } from "../../src/model/providers/openai.js";
import { knownInfo, PROVIDERS, providerOf } from "../../src/model/providers.js";
import { shellEnvironment } from "../../src/process/environment.js";
import { emptyUsage } from "../../src/transcript/usage.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { AWS_KEYS } from "../support/providers/clouds.js";
import { KEY, WAYS } from "../support/providers/index.js";
import { CLI, collect, delegating, statuses, task } from "../support/scene.js";
import { everythingIn, providerScene } from "./fronts.js";

/** Works out a connection, and sends nothing. */
function connectionFor(model: string, env: Record<string, string>) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  try {
    return resolveConnection(providerOf(model), {});
  } finally {
    vi.unstubAllEnvs();
  }
}
const VERTEX = { CLOUDSDK_AUTH_ACCESS_TOKEN: KEY, ANTHROPIC_VERTEX_PROJECT_ID: "p" };

describe("addresses", () => {
  test.for([
    ["ollama/m", {}, "http://127.0.0.1:11434/v1"],
    ["ollama/m", { OLLAMA_HOST: "0.0.0.0" }, "http://127.0.0.1:11434/v1"],
    ["ollama/m", { OLLAMA_HOST: ":8000" }, "http://127.0.0.1:8000/v1"],
    ["ollama/m", { OLLAMA_HOST: "https://box.example/" }, "https://box.example/v1"],
    [
      "openai/m",
      { AZURE_OPENAI_API_KEY: KEY, OPENAI_BASE_URL: "https://a.openai.azure.com" },
      "https://a.openai.azure.com/openai/v1",
    ],
    ["openrouter/a/m", { OPENROUTER_API_KEY: KEY }, "https://openrouter.ai/api/v1"],
    ["google/m", { GOOGLE_API_KEY: KEY }, "https://generativelanguage.googleapis.com/v1beta"],
    ["bedrock/m", { ...AWS_KEYS, AWS_DEFAULT_REGION: "us-west-2" }, "https://bedrock-runtime.us-west-2.amazonaws.com"],
    ["vertex/m", { ...VERTEX, CLOUD_ML_REGION: "us-east5" }, "https://us-east5-aiplatform.googleapis.com/v1"],
    ["vertex/m", { ...VERTEX, CLOUD_ML_REGION: "eu" }, "https://aiplatform.eu.rep.googleapis.com/v1"],
    [
      "foundry/m",
      { ANTHROPIC_FOUNDRY_API_KEY: KEY, ANTHROPIC_FOUNDRY_RESOURCE: "r" },
      "https://r.services.ai.azure.com/anthropic",
    ],
  ] as const)("%s with %j is at %s", ([model, env, address]) => {
    expect(connectionFor(model, env).baseURL).toBe(address);
  });

  test("openai/ is the Responses API at OpenAI and Azure, and chat completions elsewhere", () => {
    const addresses = [
      "https://api.openai.com/v1",
      "https://a.openai.azure.com/openai/v1",
      "https://api.openai.com.example/v1",
    ];
    expect(
      ["openai/m", "openai-chat/m", "openai-responses/m"].map((model) =>
        addresses.map((url) => usesResponses(model, url)),
      ),
    ).toEqual([
      [true, true, false],
      [false, false, false],
      [true, true, true],
    ]);
  });
});

describe("what is missing is exit 2, before any request", () => {
  const nowhere = "http://127.0.0.1:1";
  test.for([
    ["google/m", { GOOGLE_GEMINI_BASE_URL: nowhere }, "Set GEMINI_API_KEY"],
    [
      "deepseek/m",
      { DEEPSEEK_BASE_URL: "127.0.0.1:1", DEEPSEEK_API_KEY: KEY },
      "DEEPSEEK_BASE_URL or baseURL) must start with",
    ],
    ["bedrock/m", { ...AWS_KEYS, ANTHROPIC_BEDROCK_BASE_URL: nowhere }, "No AWS region. Set AWS_REGION."],
    [
      "bedrock/m",
      { ...AWS_KEYS, ANTHROPIC_BEDROCK_BASE_URL: nowhere, AWS_REGION: "US East" },
      'AWS_REGION is "US East"',
    ],
    ["vertex/m", { ...VERTEX, ANTHROPIC_VERTEX_BASE_URL: nowhere }, "Set CLOUD_ML_REGION."],
    [
      "vertex/m",
      { CLOUDSDK_AUTH_ACCESS_TOKEN: KEY, ANTHROPIC_VERTEX_BASE_URL: nowhere },
      "Set ANTHROPIC_VERTEX_PROJECT_ID.",
    ],
    ["foundry/m", { ANTHROPIC_FOUNDRY_API_KEY: KEY }, "Set ANTHROPIC_FOUNDRY_RESOURCE."],
    // This project does not install Azure's library, and the variable would keep it from looking for credentials.
    [
      "foundry/m",
      { ANTHROPIC_FOUNDRY_BASE_URL: nowhere, AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential" },
      "npm install @azure/identity",
    ],
    ["custom/m", {}, "customModels"],
    ["gemini/m", { ANTHROPIC_BASE_URL: nowhere, GEMINI_API_KEY: KEY }, "begin its name with one of: openai/, google/"],
  ] as const)("%s with %j", async ([model, env, said]) => {
    const home = tempFolder();
    const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, ...env }, encoding: "utf8" } as const;
    const { status, stderr } = spawnSync(process.execPath, [CLI, "run", "p", "--model", model], options);
    expect([status, stderr]).toEqual([2, expect.stringContaining(said)]);
  });
});

describe("credentials", () => {
  const withSecrets = delegating(task("child"), call("Bash", { command: "env" }));
  const script: typeof withSecrets = (request) => (request.prompt === "lead" ? withSecrets(request) : "fine");

  test("no shell gets the key of any provider, used or not", () => {
    const keys = PROVIDERS.filter(({ staysOnMainThread }) => !staysOnMainThread).map(({ keyVariable }) => [
      keyVariable,
      KEY,
    ]);
    expect(Object.values(shellEnvironment(Object.fromEntries(keys)))).not.toContain(KEY);
  });

  test("a key that a tool comes upon reaches no model, hook or saved output, though its provider is not in use", async () => {
    const unused = "dummy-key-of-another-provider";
    const calls = [
      call("Read", { file_path: "notes.txt" }),
      call("Bash", { command: "cat notes.txt; seq 20000" }),
      call("Bash", { command: "cat notes.txt; exit 1" }),
    ];
    const { reach, unkeyed, server, home } = await providerScene(({ turn }) => (turn === 0 ? { calls } : "fine"), {
      files: { "notes.txt": `mine ${KEY}\nother ${unused}\n` },
    });
    await reach(WAYS.deepseek);
    vi.stubEnv("MISTRAL_API_KEY", unused);
    const heard: string[] = [];
    const listen = [(input: unknown) => void heard.push(JSON.stringify(input))];
    const hooks = { PostToolUse: listen, PostToolUseFailure: listen };
    await run({ ...unkeyed, prompt: "lead", model: WAYS.deepseek.model, allow: ["Bash"], hooks }).result;
    expect(heard).toEqual(calls.map(() => expect.stringContaining("other ")));
    expect(everythingIn(home)).toContain("\n10000\n");
    const seen = [...heard, JSON.stringify(server.requests[1]?.body), everythingIn(home)].join();
    expect([KEY, unused].filter((key) => seen.includes(key))).toEqual([]);
  });

  test("Bedrock's come from a profile through AWS's library, on every thread", async () => {
    const { reach, command } = await providerScene(script);
    const { env, refused, requests } = await reach(WAYS.bedrock);
    const folder = tempFolder({
      keys: `[work]\naws_access_key_id = ${AWS_KEYS.AWS_ACCESS_KEY_ID}\naws_secret_access_key = ${KEY}\n`,
    });
    const profile = {
      AWS_PROFILE: "work",
      AWS_SHARED_CREDENTIALS_FILE: join(folder, "keys"),
      AWS_EC2_METADATA_DISABLED: "true",
    };
    const { code, stderr } = await command(
      ["run", "lead", "--model", "bedrock/eu.anthropic.claude-sonnet-5-6-v1:0", "--allow=Bash"],
      {
        env: { ...env, ...profile, AWS_SECRET_ACCESS_KEY: "outranked" },
      },
    );
    expect([code, refused, requests.length], stderr).toEqual([0, [], 3]);
  });

  test("Vertex's token comes through Google's library, is renewed as it expires, and pauses the run when it cannot be", async () => {
    fullOnly();
    let issued = 0;
    let isRevoked = false;
    const tokens = createServer((_request, response) => {
      issued++;
      response.writeHead(isRevoked ? 400 : 200, { "content-type": "application/json" });
      response.end(JSON.stringify(isRevoked ? { error: "invalid_grant" } : { access_token: KEY, expires_in: 1 }));
    });
    await new Promise<void>((resolve) => tokens.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void tokens.close());
    const secret = "dummy-refresh-token-for-tests";
    const token_url = `http://127.0.0.1:${(tokens.address() as AddressInfo).port}`;
    const account = {
      type: "external_account_authorized_user",
      client_id: "id",
      client_secret: "s",
      refresh_token: secret,
      token_url,
    };
    const { reach, command, cwd, home } = await providerScene(
      ({ turn, results }) => {
        isRevoked = turn === 0;
        return turn === 0 ? { calls: [call("Read", { file_path: "account.txt" })] } : results[0]!.text;
      },
      { files: { "account.txt": JSON.stringify(account) } },
    );
    const front = await reach(WAYS.vertex);
    const outright = { GOOGLE_APPLICATION_CREDENTIALS: join(cwd, "account.txt"), METADATA_SERVER_DETECTION: "none" };
    const env = { ...front.env, ...outright, CLOUDSDK_AUTH_ACCESS_TOKEN: undefined };

    const paused = await command(["run", "lead", "--model", WAYS.vertex.model, "--json"], { env });
    expect([JSON.parse(paused.stdout).status, paused.stderr]).toEqual([
      "paused",
      expect.stringContaining("invalid_grant"),
    ]);
    expect(await command(["resume"], { env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("No Google Cloud credentials"),
    });
    isRevoked = false;
    expect(await command(["resume"], { env })).toMatchObject({ code: 0, stdout: expect.stringContaining("token_url") });
    expect([issued, front.refused]).toEqual([6, []]);
    expect(everythingIn(home)).not.toContain(secret);
  });

  test("can be given in code, by provider", async () => {
    const { reach, unkeyed } = await providerScene(() => "fine");
    const { url } = await reach(WAYS.mistral);
    vi.unstubAllEnvs();
    const result = await run({
      ...unkeyed,
      prompt: "p",
      model: WAYS.mistral.model,
      credentials: { mistral: { apiKey: KEY, baseURL: url } },
    }).result;
    expect(result.result).toBe("fine");
    expect(everythingIn(unkeyed.home)).not.toContain(KEY);
  });

  test("Claude Code's switch sends the aliases and its own ids to the cloud, and a resume remembers", async () => {
    const { reach, command, server } = await providerScene(({ prompt, turn }) =>
      prompt === "lead" && turn === 0 ? { calls: [task("a"), task("b", { model: "haiku" })] } : "fine",
    );
    const { env, requests } = await reach(WAYS.bedrock);
    const chosen = { CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_DEFAULT_SONNET_MODEL: "eu.anthropic.claude-sonnet-5-5" };
    expect((await command(["run", "lead"], { env: { ...env, ...chosen } })).code).toBe(0);
    expect(new Set(requests.map(({ url }) => url.split("/")[2]))).toEqual(
      new Set([
        "global.anthropic.claude-opus-5-6",
        "eu.anthropic.claude-sonnet-5-5",
        "global.anthropic.claude-haiku-5-5",
      ]),
    );
    expect((await command(["resume", "last", "more"], { env })).code).toBe(0);
    expect([requests.length, server.requests.length]).toEqual([5, 5]);
  });

  test("the workspace is sent where it is set", async () => {
    const { command, server } = await providerScene(() => "fine");
    await command(["run", "p"], { env: { ANTHROPIC_WORKSPACE_ID: "wrkspc_1" } });
    await command(["run", "p"]);
    expect(server.requests.map(({ headers }) => headers["anthropic-workspace-id"])).toEqual(["wrkspc_1", undefined]);
  });
});

describe("refusals", () => {
  test.for([
    [
      400,
      "This API key is not scoped to a workspace, so this request must include the anthropic-workspace-id header.",
      "bad_key",
      "ANTHROPIC_WORKSPACE_ID",
    ],
    [
      400,
      "Function tools are not supported in /v1/chat/completions. To use function tools, use /v1/responses.",
      "forbidden",
      "openai-responses/ID",
    ],
    [400, "registry.ollama.ai/library/gemma:2b does not support tools", "forbidden", "trained to call tools"],
    [400, "Invocation of model ID x with on-demand throughput isn’t supported.", "unknown_model", "inference profile"],
    [400, "API key not valid. Please pass a valid API key.", "bad_key", ""],
    [403, "The security token included in the request is expired", "bad_key", ""],
    [400, "The encrypted content for item rs_1 could not be verified.", "bad_thinking", ""],
    [400, "Corrupted thought signature.", "bad_thinking", ""],
  ] as const)("%i %s", ([status, message, fault, remedy]) => {
    expect(classify({ status, message, type: null, code: null, header: () => null })).toMatchObject({
      fault,
      message: expect.stringContaining(remedy),
    });
  });

  test("one for want of data retention pauses the run, and names a model with which it can go on", async () => {
    const message = "To access this model, your organization must have data retention enabled.";
    const { run: start, options } = await providerScene(({ model }) =>
      model === "claude-opus-5-6" ? { error: { status: 400, message } } : "fine",
    );
    const paused = await start().result;
    expect([paused.status, JSON.stringify(paused)]).toEqual([
      "paused",
      expect.stringContaining("--model claude-opus-5-5"),
    ]);
    expect((await resume(paused.session_id, { ...options, model: "claude-opus-5-5" }).result).result).toBe("fine");
  });

  test.for(["openai-responses", "google", "bedrock"] as const)(
    "one from %s that nothing mends fails the agent in its words, and can be resumed",
    async (name) => {
      const { reach, unkeyed, server } = await providerScene(() => ({
        error: { status: 400, message: "Not on a Monday." },
      }));
      await reach(WAYS[name]);
      const failed = await run({ ...unkeyed, prompt: "p", model: WAYS[name].model }).result;
      expect([failed.errors, server.requests.length]).toEqual([[expect.stringContaining("400 Not on a Monday.")], 1]);
      server.script = () => "fine";
      expect((await resume(failed.session_id, unkeyed).result).result).toBe("fine");
    },
  );
});

describe("prices and windows", () => {
  const infoOf = (model: string, baseURL = "http://127.0.0.1:1", settings = {}) =>
    knownInfo(model, { provider: providerOf(model).name, apiKey: "", baseURL, proxyURL: undefined, settings });

  // Dollars for 10,000 tokens of input, of cache reads and of output, times 100: the price of a million.
  test.for([
    ["claude-fable-5-2", 8, 0.2, 40],
    ["claude-mythos-5-2", 8, 0.2, 40],
    ["claude-sonnet-5-5", 2, 0.1, 10],
    ["claude-opus-4-1-20250805", 15, 1.5, 75],
    ["anthropic/claude-opus-5-6", 4, 0.2, 20],
    ["vertex_ai/claude-opus-4-5@20251101", 5, 0.5, 25],
    ["openrouter/anthropic/claude-opus-5.6", 4, 0.2, 20],
    ["bedrock/claude-opus-5-6", 4, 0.2, 20],
    ["bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1, 0.11, 5.5],
    ["openai/gpt-6.1-sol", 2, 0.1, 10],
    ["google/gemini-3.5-flash", 1.5, 0.15, 9],
    ["deepseek/deepseek-v4-pro", 1.32, 0.044, 3.96],
    ["mistral/mistral-medium-3-5", 1.5, 0.15, 7.5],
    ["ollama/qwen3", 0, 0, 0],
  ] as const)("%s", async ([model, ...rates]) => {
    const info = await infoOf(model);
    for (const [index, field] of ["input_tokens", "cache_read_input_tokens", "output_tokens"].entries())
      expect(costOf(info, { ...emptyUsage(), [field]: 10_000 })! * 100).toBeCloseTo(rates[index]!, 6);
  });

  test.for(["vertex/claude-opus-5-6", "vertex/claude-sonnet-4-5@20250929"])(
    "%s costs a tenth more in one region",
    async (model) => {
      const usage = { ...emptyUsage(), input_tokens: 1e4, cache_creation_input_tokens: 1e4, output_tokens: 1e4 };
      const costIn = async (region: string) => costOf(await infoOf(model, undefined, { region }), usage)!;
      expect((await costIn("us-east5")) / (await costIn("global"))).toBeCloseTo(1.1, 6);
    },
  );

  test("brood's own table of Claude's prices agrees with the list, wherever both have a model", () => {
    const names = findProvider({ providerId: "anthropic" })!
      .models.map(({ id }) => id)
      .filter(claudePrice);
    expect(names.length).toBeGreaterThan(8);
    const usage = {
      input_tokens: 1e5,
      output_tokens: 2e3,
      cache_read_input_tokens: 3e4,
      cache_creation_input_tokens: 4e3,
    };
    for (const id of names)
      expect(costOf({ id }, usage), id).toBeCloseTo(
        costOf({ id, ...listedFacts({ name: id, seller: "anthropic" }) }, usage)!,
        9,
      );
  });

  test("a long prompt has its own price, a cache write only where it is billed, and the worst case covers both", async () => {
    const [gpt, gemini] = [await infoOf("openai/gpt-6.1-sol"), await infoOf("google/gemini-3.5-flash")];
    const written = { ...emptyUsage(), cache_creation_input_tokens: 1e6 };
    expect([costOf(gpt, written), worstCase(gpt, 1e6)?.inputUsd, costOf(gemini, written)]).toEqual([5, 5, 1.5]);
  });

  test("the address says whose price it is, and a model that may run anywhere has none", async () => {
    expect(await infoOf("openai/grok-4", "https://api.x.ai/v1")).toMatchObject({
      price: { input: 3 },
      window: 256_000,
    });
    for (const model of [
      "openai/gpt-oss-120b",
      "openai/qwen3",
      "ollama/gpt-oss:120b-cloud",
      "claude-sonnet-5-6-distilled",
    ])
      expect(costOf(await infoOf(model), emptyUsage()), model).toBeNull();
  });

  test("the dollar cap holds a listed model", async () => {
    const { reach, unkeyed } = await providerScene(() => ({ text: "more", outputTokens: 10_000 }));
    await reach(WAYS.google);
    const items = Array.from({ length: 20 }, (_, n) => `item ${n}`);
    const result = await map({ ...unkeyed, prompt: "do {item}", items, model: WAYS.google.model, maxBudgetUsd: 0.5 })
      .result;
    expect(result.status).toBe("paused");
    expect(result.total_cost_usd).toBeGreaterThan(0.4);
    expect(result.total_cost_usd).toBeLessThanOrEqual(0.5);
  });

  test("a gateway's id of Claude is sent whole, with its effort, and an effort that is left out is told of", async () => {
    const extraModels = ["anthropic/claude-opus-5-6", "bedrock/claude-opus-5-6", "mine"];
    const { run: start, server } = await providerScene(() => "fine", { extraModels, modelsRoute: false });
    const warnings = [];
    for (const model of ["anthropic/claude-opus-5-6", "anthropic-messages/bedrock/claude-opus-5-6", "mine"])
      warnings.push(
        (await collect(start({ model, effort: "low" })))
          .of("warning")
          .some(({ message }) => message.includes("--effort")),
      );
    expect(server.requests.map(({ model, body }) => [model, body.output_config?.effort])).toEqual(
      extraModels.map((model) => [model, model === "mine" ? undefined : "low"]),
    );
    expect(warnings).toEqual([false, false, true]);
  });
});

describe("a turn that needs 40,000 tokens", () => {
  const long = ({ maxTokens }: { maxTokens: number }) =>
    maxTokens < 40_000
      ? { thinking: "…", stopReason: "max_tokens", outputTokens: maxTokens }
      : { text: "fine", outputTokens: 40_000 };

  test.for([
    [{ effort: "high" }, [64_000, 64_000]],
    [{}, [16_000, 64_000, 64_000]],
    [{ maxOutputTokens: 20_000, effort: "high" }, [20_000, 40_000, 20_000, 40_000]],
  ] as const)("with %j is sent at %j by two children in turn", async ([options, limits]) => {
    const { map: start, server } = await providerScene(long);
    expect(statuses(await start({ items: ["a", "b"], concurrency: 1, ...options }).result)).toEqual([
      "completed",
      "completed",
    ]);
    expect(server.requests.map(({ maxTokens }) => maxTokens)).toEqual(limits);
  });
});

describe("a model of the user's own", () => {
  test("does a delegating run, with its reasoning sent back, its faults retried and its listed price", async () => {
    const faults = [
      { error: { status: 429, headers: { "retry-after": "0" } } },
      { text: "lost words", fault: "close" as const },
      { fault: "hang" as const },
    ];
    const { reach, unkeyed } = await providerScene(({ prompt, turn }) => {
      if (prompt !== "lead") return faults.shift() ?? "fine";
      return turn === 0 ? { thinking: "One child.", calls: [task("child")] } : "done";
    });
    const { url, returned, refused } = await reach(WAYS.google);
    const mine = createGoogleGenerativeAI({ apiKey: KEY, baseURL: `${url}/v1beta` })("gemini-3.5-flash");
    const { result, of } = await collect(
      run({ ...unkeyed, prompt: "lead", model: "custom/mine", customModels: { mine }, stallTimeout: 1 }),
    );
    expect([result.result, statuses(result), refused]).toEqual(["done", ["completed"], []]);
    expect(
      of("retry")
        .map(({ fault }) => fault)
        .slice(0, 3),
    ).toEqual(["rate_limit", "incomplete", "stall"]);
    expect(returned).toContain("One child.");
    expect(result.total_cost_usd).toBeGreaterThan(0);
  });

  test("answers a suite, beside a variant at another provider", async () => {
    const { reach, unkeyed } = await providerScene(() => "42");
    const { url } = await reach(WAYS.google);
    await reach(WAYS.deepseek);
    const mine = createGoogleGenerativeAI({ apiKey: KEY, baseURL: `${url}/v1beta` })("gemini-3.5-flash");
    const suite = {
      cases: [{ prompt: "6 x 7?", target: "42" }],
      variants: { a: { model: "custom/mine" }, b: { model: WAYS.deepseek.model } },
    };
    const result = await runSuite({ ...unkeyed, suite, customModels: { mine } }).result;
    expect(result.cases.map(({ outcome }) => outcome)).toEqual(["passed", "passed"]);
  });

  test("is refused if it is none", async () => {
    const { run: start } = await providerScene(() => "fine");
    await expect(async () => start({ customModels: { mine: {} as never } }).result).rejects.toThrow(
      "language model of the AI SDK",
    );
  });
});

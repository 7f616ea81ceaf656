import * as chat from "./chat.js";
import * as clouds from "./clouds.js";
import { gemini } from "./gemini.js";
import { responses } from "./responses.js";

export { KEY } from "./chat.js";
export { startFront } from "./front.js";

const { KEY } = chat;
const keyed = (prefix) => (url) => ({ [`${prefix}_API_KEY`]: KEY, [`${prefix}_BASE_URL`]: url });
const way = (model, protocol, env) => ({ model, protocol, env });

/** Each way to a model: its name, the protocol of its server, and the variables that lead to a server at some address. */
export const WAYS = {
  anthropic: way("claude-sonnet-5-6", clouds.messages, keyed("ANTHROPIC")),
  "openai-responses": way("openai-responses/gpt-6.1-sol", responses, keyed("OPENAI")),
  "openai-chat": way("openai-chat/gpt-4.1", chat.openaiChat, keyed("OPENAI")),
  google: way("google/gemini-3.5-flash", gemini, (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url })),
  deepseek: way("deepseek/deepseek-v4-pro", chat.deepseek, keyed("DEEPSEEK")),
  mistral: way("mistral/mistral-medium-3-5", chat.mistral, keyed("MISTRAL")),
  openrouter: way("openrouter/anthropic/claude-sonnet-5.5", chat.openrouter, keyed("OPENROUTER")),
  ollama: way("ollama/qwen3", chat.ollama, (url) => ({ OLLAMA_HOST: new URL(url).host })),
  bedrock: way("bedrock/claude-sonnet-5-6", clouds.bedrock, (url) => ({
    ...clouds.AWS_KEYS,
    AWS_REGION: "eu-west-1",
    ANTHROPIC_BEDROCK_BASE_URL: url,
  })),
  vertex: way("vertex/claude-sonnet-5-6", clouds.vertex, (url) => ({
    CLOUDSDK_AUTH_ACCESS_TOKEN: KEY,
    CLOUD_ML_REGION: "global",
    ANTHROPIC_VERTEX_PROJECT_ID: "dummy-project",
    ANTHROPIC_VERTEX_BASE_URL: url,
  })),
  foundry: way("foundry/claude-sonnet-5-6", clouds.foundry, (url) => keyed("ANTHROPIC_FOUNDRY")(`${url}/anthropic`)),
};

/** Servers that brood takes for plain chat completions, and whose ways it must learn. */
export const UNANNOUNCED = {
  deepseek: way("openai/deepseek-v4-pro", chat.deepseek, keyed("OPENAI")),
  mistral: way("openai/mistral-medium-3-5", chat.mistral, keyed("OPENAI")),
  gemini: way("openai/gemini-3.5-flash", chat.geminiChat, keyed("OPENAI")),
};

/** What the scripted server must serve beside Claude's. */
export const SERVED_MODELS = Object.values(WAYS).map(({ model }) => model.slice(model.indexOf("/") + 1));

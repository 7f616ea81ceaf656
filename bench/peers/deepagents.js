// deepagents brings its own `task` and `read_file`, and turns on prompt caching for Claude by itself.
import { createDeepAgent, FilesystemBackend } from "deepagents";
import { initChatModel } from "langchain";
import { baseUrl, CHILD, contextWindow, maxOutputTokens, PARENT, prompt } from "./job.js";

process.env.LANGSMITH_TRACING = "false";

const settingsOf = async ({ model, system }) => ({
  model: await initChatModel(`anthropic:${model}`, {
    anthropicApiUrl: baseUrl,
    maxTokens: maxOutputTokens,
    streaming: true,
    // LangChain does not know these models' windows, and would summarise at 170,000 tokens.
    profile: { maxInputTokens: contextWindow },
  }),
  systemPrompt: system,
});

const agent = createDeepAgent({
  ...(await settingsOf(PARENT)),
  backend: new FilesystemBackend({ rootDir: process.cwd(), virtualMode: true }),
  subagents: [{ name: CHILD.name, description: CHILD.description, ...(await settingsOf(CHILD)) }],
});

const { messages } = await agent.invoke({ messages: [{ role: "user", content: prompt }] });
console.log(messages.at(-1).text);

// What a server with OpenAI's list of models says of one. On llama.cpp and Ollama the window is a setting of the server,
// often far below the model's, and only their own routes tell all. Both serve the Messages API too.
import * as z from "zod";
import { defined } from "../base/records.js";
import type { ModelInfo } from "./catalog.js";
import type { Fault } from "./faults.js";
import type { Endpoint } from "./http/endpoint.js";

/** A large model may have to be read from a slow disk. */
const LOAD_TIMEOUT_MS = 300_000;

const size = z.int().positive().optional().catch(undefined);
const modelSchema = z.object({
  id: z.string(),
  owned_by: z.unknown().optional(),
  max_model_len: size,
  context_length: size,
  max_context_length: size,
  meta: z.object({ n_ctx: size }).optional().catch(undefined),
  top_provider: z.object({ max_completion_tokens: size }).optional().catch(undefined),
});
const listSchema = z.object({ data: z.array(modelSchema) });
const loadedSchema = z.object({ models: z.array(z.object({ name: z.string(), context_length: size })) });
const shownSchema = z.object({ parameters: z.string().default("") });
const propsSchema = z.object({
  total_slots: size,
  default_generation_settings: z.object({ n_ctx: size }).optional(),
  chat_template_caps: z.object({ supports_tools: z.boolean().optional() }).optional(),
});

type Facts = Partial<ModelInfo>;
type Ask = Endpoint["lookUp"];

function read<Schema extends z.ZodType>(schema: Schema, found: Awaited<ReturnType<Ask>>): z.infer<Schema> | undefined {
  return schema.safeParse("answer" in found && found.answer).data;
}

/** Ollama's chat completions put 1 in place of each of these that a request leaves out, whatever the model's file says. */
async function samplingOf(ask: Ask, name: string, signal: AbortSignal): Promise<ModelInfo["sampling"]> {
  const shown = await ask("/../api/show", signal, { body: { model: name }, timeoutMs: LOAD_TIMEOUT_MS });
  const parameters = read(shownSchema, shown)?.parameters ?? "";
  const valueOf = (key: string, usual: number): number =>
    Number(new RegExp(`^${key} +(\\d+(?:\\.\\d+)?)$`, "m").exec(parameters)?.[1] ?? usual);
  return { temperature: valueOf("temperature", 0.8), top_p: valueOf("top_p", 0.9) };
}

/** Only a model that is loaded tells its window. Ollama drops the start of a longer prompt, and answers all the same. */
async function askOllama(ask: Ask, name: string, signal: AbortSignal): Promise<Facts> {
  const isIt = (model: { name: string }): boolean => model.name === name;
  const loadedModels = async (): Promise<z.infer<typeof loadedSchema>["models"] | undefined> =>
    read(loadedSchema, await ask("/../api/ps", signal))?.models;
  let loaded = await loadedModels();
  if (loaded && !loaded.some(isIt)) {
    await ask("/../api/generate", signal, { body: { model: name }, timeoutMs: LOAD_TIMEOUT_MS });
    loaded = await loadedModels();
  }
  const window = loaded?.find(isIt)?.context_length;
  if (!window) return loaded ? { server: "Ollama" } : {};
  return { server: "Ollama", window, cutsPrompts: true, sampling: await samplingOf(ask, name, signal) };
}

async function askLlamaCpp(ask: Ask, signal: AbortSignal): Promise<Facts> {
  const props = read(propsSchema, await ask("/../props", signal));
  return defined<Facts>({
    server: "llama.cpp",
    window: props?.default_generation_settings?.n_ctx,
    slots: props?.total_slots,
    dropsTools: props?.chat_template_caps?.supports_tools === false || undefined,
  });
}

/** `base` leads from the endpoint's address to the API's `/v1`, if the address lacks that. */
export async function servedModel(
  endpoint: Endpoint,
  name: string,
  signal: AbortSignal,
  base = "",
): Promise<Facts | Fault> {
  const ask: Ask = (path, ...rest) => endpoint.lookUp(base + path, ...rest);
  const list = await ask("/models", signal);
  if ("fault" in list && list.fault !== "unknown_model") return list;
  const listed = read(listSchema, list)?.data ?? [];
  // llama.cpp with one model answers to any name.
  const takesAnyName = listed.length === 1 && listed[0]?.owned_by === "llamacpp";
  let served = listed.find(({ id }) => takesAnyName || id === name || id === `${name}:latest`);
  if (!served) {
    // Servers take names that they do not list, such as one without its tag. Only a refusal of the name is proof.
    const single = await ask(`/models/${encodeURIComponent(name)}`, signal);
    if ("fault" in single) return single;
    served = read(modelSchema, single);
  }
  const window = served?.max_model_len ?? served?.context_length ?? served?.max_context_length ?? served?.meta?.n_ctx;
  const stated = defined({ window, maxOutputTokens: served?.top_provider?.max_completion_tokens });
  if (served?.owned_by === "llamacpp") return { ...stated, ...(await askLlamaCpp(ask, signal)) };
  // Ollama lists every model with a tag.
  return !window && served?.id.includes(":") ? askOllama(ask, served.id, signal) : stated;
}

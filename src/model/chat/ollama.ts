// Ollama drops the start of a prompt that is too long, and answers as if nothing were missing. Its window is a setting
// of the server, often far below the model's, and only its own routes tell it.
import * as z from "zod";
import type { Endpoint } from "../http/endpoint.js";

/** A large model may have to be read from a slow disk. */
const LOAD_TIMEOUT_MS = 300_000;

const loadedSchema = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.int().positive().optional() })),
});

async function loadedModels(
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<z.infer<typeof loadedSchema>["models"] | undefined> {
  const found = await endpoint.lookUp("/../api/ps", signal);
  return loadedSchema.safeParse("answer" in found && found.answer).data?.models;
}

/** The window that Ollama gives a model, which it loads if need be. Nothing if the server is another. */
export async function ollamaWindow(endpoint: Endpoint, name: string, signal: AbortSignal): Promise<number | undefined> {
  const isIt = (model: { name: string }): boolean => model.name === name;
  let loaded = await loadedModels(endpoint, signal);
  if (loaded && !loaded.some(isIt)) {
    await endpoint.lookUp("/../api/generate", signal, { body: { model: name }, timeoutMs: LOAD_TIMEOUT_MS });
    loaded = await loadedModels(endpoint, signal);
  }
  return loaded?.find(isIt)?.context_length;
}

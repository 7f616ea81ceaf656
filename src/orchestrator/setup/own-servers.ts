// What is different on a server of the user's own, llama.cpp or Ollama, and what they have to set there.
import { type Settings, STALL_SECONDS } from "../../config/options.js";
import type { ModelInfo } from "../../model/catalog.js";

const ROOMY_WINDOW = 32_768;
const WINDOW_SETTINGS = { "llama.cpp": "llama-server's --ctx-size", Ollama: "OLLAMA_CONTEXT_LENGTH" };

/** What raises the model's window. */
export function windowSettingOf({ server }: ModelInfo): string {
  return server ? WINDOW_SETTINGS[server] : "--context-window";
}

export function stallMsOf({ stallTimeout }: Settings, { server }: ModelInfo): number {
  return (stallTimeout ?? STALL_SECONDS[server ? "ownServer" : "usual"]) * 1000;
}

export function serverWarnings(model: ModelInfo): string[] {
  const { id, server, window, cutsPrompts, dropsTools } = model;
  const warnings = [
    server &&
      window < ROOMY_WINDOW &&
      `${server} gives ${id} a window of only ${window} tokens, which leaves an agent little room. Raise ${windowSettingOf(model)} to ${ROOMY_WINDOW} or more, if the model takes that.`,
    server === "Ollama" &&
      !cutsPrompts &&
      !/[:-]cloud$/.test(id) &&
      `Ollama did not load ${id}, so its window is not known, and Ollama cuts a longer prompt without a word. See its log, or give the window with --context-window.`,
    dropsTools &&
      `The chat template of ${id} has no place for tools, so ${server} hides them from the model, which can then only talk. Use a model that was trained to call tools, or give llama-server a --chat-template-file that has them.`,
  ];
  return warnings.filter((warning) => typeof warning === "string");
}

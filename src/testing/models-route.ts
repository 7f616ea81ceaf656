import { findModel, type Model, type Models } from "./models.js";

/** The answer to `GET /v1/models` or `GET /v1/models/ID`. */
export function describeModels(models: Models, url: URL, advertisedWindow: number | undefined): object {
  const id = url.pathname.slice("/v1/models/".length);
  if (id) return modelInfo(findModel(models, decodeURIComponent(id)), advertisedWindow);

  const all = [...models.values()];
  const limit = Number(url.searchParams.get("limit")) || 20;
  const before = all.findIndex((model) => model.id === url.searchParams.get("before_id"));
  const after = all.findIndex((model) => model.id === url.searchParams.get("after_id"));
  const start = before === -1 ? after + 1 : Math.max(0, before - limit);
  const page = all.slice(start, before === -1 ? start + limit : before);
  return {
    data: page.map((model) => modelInfo(model, advertisedWindow)),
    has_more: before === -1 ? start + limit < all.length : start > 0,
    first_id: page[0]?.id ?? null,
    last_id: page.at(-1)?.id ?? null,
  };
}

function modelInfo(model: Model, advertisedWindow: number | undefined): object {
  const yes = { supported: true };
  const no = { supported: false };
  const effort = { supported: model.effort };
  const thinkingTypes = ["adaptive", "between_tools", "disabled", "enabled"].map(
    (type) => [type, { supported: model.thinkingTypes.includes(type) }] as const,
  );
  return {
    type: "model",
    id: model.id,
    display_name: model.id,
    line: /^claude-(haiku|sonnet|opus|fable|mythos)-/.exec(model.id)?.[1] ?? null,
    created_at: "1970-01-01T00:00:00Z",
    lifecycle: "active",
    deprecated_at: null,
    retires_at: null,
    max_input_tokens: advertisedWindow ?? model.contextWindow,
    max_tokens: model.maxTokens,
    capabilities: {
      async_tools: yes,
      batch: yes,
      citations: no,
      code_execution: no,
      context_management: { ...no, clear_thinking_20251015: no, clear_tool_uses_20250919: no, compact_20260112: no },
      effort: { ...effort, low: effort, medium: effort, high: effort, xhigh: effort, max: effort },
      image_input: yes,
      pdf_input: yes,
      server_tools: { ...no, code_execution: no, web_search: no },
      structured_outputs: yes,
      thinking: { ...yes, types: Object.fromEntries(thinkingTypes) },
    },
  };
}

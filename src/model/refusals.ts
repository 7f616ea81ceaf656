// Refusals whose status misleads, or whose words do not tell a user of brood what to do.
interface KnownRefusal {
  statuses: readonly number[];
  wording: RegExp;
  kind: "bad_key" | "forbidden" | "unknown_model" | "bad_image" | "bad_thinking";
  remedy?: string;
}

export const TEXT_CALL_REMEDY =
  "Use a model that was trained to call tools, on a server that parses its calls: llama.cpp needs --jinja and a chat template with tools, vLLM needs --enable-auto-tool-choice and the model's --tool-call-parser, and Ollama needs a model marked with tools.";

const KNOWN_REFUSALS: readonly KnownRefusal[] = [
  {
    statuses: [400, 401, 403],
    wording: /anthropic-workspace-id|not scoped to a.{0,20}workspace/i,
    kind: "bad_key",
    remedy: "Set ANTHROPIC_WORKSPACE_ID to the id of the workspace that should pay.",
  },
  {
    statuses: [400, 403],
    wording: /data.retention/i,
    kind: "forbidden",
    remedy: "Turn on data retention for the organisation, or use a model that needs none: --model claude-opus-5-5.",
  },
  {
    statuses: [400, 404],
    wording: /(use|only supported in|only through).{0,30}(v1\/responses|Responses API)/i,
    kind: "forbidden",
    remedy: "Name the model openai-responses/ID.",
  },
  {
    statuses: [400],
    wording: /on-demand throughput isn.t supported/i,
    kind: "unknown_model",
    remedy: "Name an inference profile, which begins with global., us. or eu.",
  },
  {
    statuses: [400, 404, 500],
    wording:
      /does not support tools|requires --enable-auto-tool-choice|requires --jinja|No endpoints found that support tool/i,
    kind: "forbidden",
    remedy: TEXT_CALL_REMEDY,
  },
  { statuses: [400], wording: /API key (not valid|expired)/i, kind: "bad_key" },
  {
    statuses: [403],
    wording: /security token included in the request is|request signature we calculated/i,
    kind: "bad_key",
  },
  {
    statuses: [400],
    wording: /model identifier is invalid|not a valid model ID|invalid model\b|model not exist/i,
    kind: "unknown_model",
  },
  {
    statuses: [400, 404, 422, 500, 501],
    wording:
      /image_url|image input|mmproj|not a multi-?modal|(does not|doesn.t) support (vision|images?|multi-?modal)/i,
    kind: "bad_image",
  },
  {
    statuses: [400],
    wording:
      /encrypted content.{0,80}could not be|(corrupted|invalid) thought.signature|thought.signature is not valid/i,
    kind: "bad_thinking",
  },
];

export function knownRefusal(status: number, message: string): KnownRefusal | undefined {
  return KNOWN_REFUSALS.find(({ statuses, wording }) => statuses.includes(status) && wording.test(message));
}

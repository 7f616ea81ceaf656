import { issueId, piecesOf, refuseIf, sign, sse, Translation } from "./front.js";

export const KEY = "dummy-key-of-a-provider-for-tests";

export function checkBearer({ headers }) {
  refuseIf(headers.authorization !== `Bearer ${KEY}`, "Incorrect API key provided.", 401);
}

const partsOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));

function chat({ check = () => {}, think, idOf = (n) => `call_${n}`, call = () => ({}), ...rest }) {
  return {
    authorize: checkBearer,
    error: (status, message) => ({
      error: { message, type: status === 429 ? "rate_limit_error" : "invalid_request_error" },
    }),
    tooLong: (counted, most) =>
      `This model's maximum context length is ${most} tokens. However, you requested ${counted} tokens.`,
    read({ url, body }, front) {
      refuseIf(!url.endsWith("/chat/completions"), `No route ${url}`, 404);
      const request = new Translation(front);
      check(body, request);
      for (const { role, content, tool_calls = [], tool_call_id } of body.messages) {
        if (role === "tool") request.result(tool_call_id, content);
        for (const part of role === "user" || role === "assistant" ? partsOf(content) : []) {
          if (part.type === "image_url") request.image(part.image_url.url);
          else request.text(role, part.text);
        }
        for (const { id, function: called } of tool_calls) request.call(id, called.name, JSON.parse(called.arguments));
      }
      return request.finish({
        model: body.model,
        system: body.messages.find(({ role }) => role === "system")?.content,
        tools: body.tools?.map((tool) => tool.function),
        maxTokens: body.max_tokens ?? body.max_completion_tokens,
      });
    },
    write({ thinking, text, calls, stopReason, usage }, front) {
      const deltas = [
        ...(thinking && think ? think(thinking) : []),
        ...piecesOf(text).map((content) => ({ content })),
        ...calls.flatMap((each, index) => [
          {
            tool_calls: [
              {
                index,
                id: issueId(front, each, idOf),
                function: { name: each.name, arguments: "" },
                ...call(thinking, index),
              },
            ],
          },
          ...piecesOf(each.json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
        ]),
      ];
      const finish_reason = { tool_use: "tool_calls", max_tokens: "length" }[stopReason] ?? "stop";
      const counts = { prompt_tokens: usage.input, completion_tokens: usage.output };
      const ending = stopReason ? [{ choices: [{ delta: {}, finish_reason }], usage: counts }, "[DONE]"] : [];
      return [...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })), ...ending].map(sse).join("");
    },
    ...rest,
  };
}

const inField = (field) => (thinking) => piecesOf(thinking).map((piece) => ({ [field]: piece }));
const replies = ({ messages }) => messages.filter(({ role }) => role === "assistant");

export const openaiChat = chat({
  check(body) {
    refuseIf(
      "max_tokens" in body,
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    );
    refuseIf(
      body.tools && body.model.startsWith("gpt-6.1"),
      "Function tools are not supported for this model in /v1/chat/completions. To use function tools, use /v1/responses.",
    );
    for (const { id } of replies(body).flatMap(({ tool_calls = [] }) => tool_calls))
      refuseIf(
        id.length > 40,
        "Invalid 'tool_calls[0].id': string too long. Expected a string with maximum length 40.",
      );
  },
});

export const deepseek = chat({
  think: inField("reasoning_content"),
  check(body, { front }) {
    refuseIf(
      JSON.stringify(body).includes('"type":"image_url"'),
      "Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`",
    );
    refuseIf(![undefined, "low", "high", "max"].includes(body.reasoning_effort), "Invalid reasoning_effort");
    for (const { tool_calls, reasoning_content } of replies(body)) {
      refuseIf(
        tool_calls && !reasoning_content,
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
      );
      front.returned.add(reasoning_content);
    }
  },
});

export const mistral = chat({
  idOf: (n) => `M${String(n).padStart(8, "0")}`,
  think: (thinking) =>
    piecesOf(thinking).map((text) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] })),
  error: (_status, message) => ({ object: "error", message, type: "invalid_request_error" }),
  tooLong: (counted, most) =>
    `Prompt contains ${counted} tokens and 0 draft tokens, too large for model with ${most} maximum context length`,
  check(body, { front }) {
    refuseIf(
      "stream_options" in body,
      '{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}',
      422,
    );
    refuseIf(![undefined, "none", "high"].includes(body.reasoning_effort), "Invalid reasoning_effort");
    for (const [index, { role, content, tool_calls = [] }] of body.messages.entries()) {
      refuseIf(
        role === "user" && body.messages[index - 1]?.role === "tool",
        "Unexpected role 'user' after role 'tool'",
      );
      for (const { id } of tool_calls)
        refuseIf(!/^[a-zA-Z0-9]{9}$/.test(id), `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
      for (const part of partsOf(content)) if (part.thinking) front.returned.add(part.thinking[0].text);
    }
  },
});

export const openrouter = chat({
  think: (thinking) => [
    ...piecesOf(thinking).map((text) => ({
      reasoning: text,
      reasoning_details: [{ type: "reasoning.text", index: 0, text }],
    })),
    { reasoning_details: [{ type: "reasoning.text", index: 0, signature: sign(thinking) }] },
  ],
  error: (code, message) => ({ error: { code, message } }),
  tooLong: (counted, most) =>
    `This endpoint's maximum context length is ${most} tokens. However, you requested about ${counted} tokens.`,
  check(body, request) {
    for (const { text, signature } of replies(body).flatMap(({ reasoning_details = [] }) => reasoning_details)) {
      refuseIf(signature !== sign(text), "Invalid `signature` in `thinking` block");
      request.signed(signature);
    }
  },
});

export const ollama = chat({
  think: inField("reasoning"),
  authorize() {},
  check(body, { front }) {
    refuseIf(![undefined, "low", "medium", "high"].includes(body.reasoning_effort), "invalid reasoning value");
    for (const { reasoning } of replies(body)) front.returned.add(reasoning);
  },
});

/** Gemini's own imitation of chat completions. */
export const geminiChat = chat({
  call: (thinking, index) => (index === 0 ? { extra_content: { google: { thought_signature: sign(thinking) } } } : {}),
  error: (code, message) => [{ error: { code, message, status: "INVALID_ARGUMENT" } }],
  check(body, request) {
    for (const { tool_calls: [first] = [] } of replies(body)) {
      const signature = first?.extra_content?.google.thought_signature;
      refuseIf(first && !signature, "Function call is missing a thought_signature in functionCall parts.");
      if (first && signature !== "skip_thought_signature_validator")
        request.signed(signature, "Corrupted thought signature.");
    }
  },
});

import { KEY } from "./chat.js";
import { issueId, piecesOf, refuseIf, sign, sse, Translation, walk } from "./front.js";

const STATUSES = { 400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED" };

export const gemini = {
  authorize: ({ headers }) =>
    refuseIf(headers["x-goog-api-key"] !== KEY, "API key not valid. Please pass a valid API key."),
  models: () => ({ inputTokenLimit: 1_048_576, outputTokenLimit: 128_000 }),
  error: (code, message) => ({ error: { code, message, status: STATUSES[code] ?? "INTERNAL" } }),
  tooLong: (counted, most) =>
    `The input token count (${counted}) exceeds the maximum number of tokens allowed (${most}).`,
  read({ url, body }, front) {
    const [, model] = /^\/v1beta\/models\/(.+):streamGenerateContent\?alt=sse$/.exec(url) ?? [];
    refuseIf(!model, `No route ${url}`, 404);
    const tools = body.tools?.[0].functionDeclarations;
    walk(tools, (schema) => {
      for (const name of ["additionalProperties", "$schema", "$ref", "const"])
        refuseIf(name in schema, `Invalid JSON payload received. Unknown name "${name}": Cannot find field.`);
      refuseIf(
        schema.enum?.some?.((choice) => typeof choice !== "string"),
        "Invalid value at enum (TYPE_STRING)",
      );
    });
    const request = new Translation(front);
    for (const { role, parts } of body.contents) {
      refuseIf(parts.length === 0, "contents.parts must not be empty.");
      const first = parts.find(({ functionCall }) => functionCall);
      refuseIf(first && !first.thoughtSignature, "Function call is missing a thought_signature in functionCall parts.");
      for (const {
        text,
        thought,
        thoughtSignature,
        functionCall: call,
        functionResponse: result,
        inlineData,
      } of parts) {
        if (thoughtSignature && thoughtSignature !== "skip_thought_signature_validator")
          request.signed(thoughtSignature, "Corrupted thought signature.");
        refuseIf(result && !result.name, "function_response.name: Name cannot be empty.");
        if (call) request.call(call.id, call.name, call.args);
        else if (result) request.result(result.id, result.response.content);
        else if (inlineData) request.image(`data:${inlineData.mimeType};base64,${inlineData.data}`);
        else if (!thought) request.text(role === "model" ? "assistant" : "user", text);
      }
    }
    const system = body.systemInstruction?.parts[0].text;
    return request.finish({ model, system, tools, maxTokens: body.generationConfig.maxOutputTokens });
  },
  write({ thinking, text, calls, stopReason, usage }, front) {
    const parts = [
      ...piecesOf(thinking).map((piece) => ({ text: piece, thought: true })),
      ...piecesOf(text).map((piece) => ({ text: piece })),
      ...(stopReason && stopReason !== "max_tokens" ? calls : []).map((call, index) => ({
        functionCall: {
          id: issueId(front, call, (n) => `gem${n}`),
          name: call.name,
          args: JSON.parse(call.json || "{}"),
        },
        ...(index === 0 && { thoughtSignature: sign(thinking) }),
      })),
    ];
    const chunks = parts.map((part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] }));
    // Thinking is counted apart from the rest of the output.
    const usageMetadata = {
      promptTokenCount: usage.input,
      thoughtsTokenCount: 1,
      candidatesTokenCount: usage.output - 1,
    };
    const finishReason = stopReason === "max_tokens" ? "MAX_TOKENS" : "STOP";
    return [...chunks, ...(stopReason ? [{ candidates: [{ finishReason }], usageMetadata }] : [])].map(sse).join("");
  },
};

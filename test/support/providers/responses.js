import { checkBearer } from "./chat.js";
import { issueId, piecesOf, refuseIf, sign, sse, Translation } from "./front.js";

export const responses = {
  authorize: checkBearer,
  error: (_status, message) => ({
    error: {
      message,
      type: "invalid_request_error",
      code: /context window/.test(message) ? "context_length_exceeded" : null,
    },
  }),
  tooLong: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",
  read({ url, body }, front) {
    refuseIf(url !== "/v1/responses", `No route ${url}`, 404);
    // Without the word, the API makes every parameter a required one.
    refuseIf(
      body.tools?.some(({ strict }) => strict !== false),
      "Invalid schema for function: 'required' must include every key.",
    );
    const request = new Translation(front);
    let system;
    for (const [index, item] of body.input.entries()) {
      const { type, role, id, call_id, content } = item;
      refuseIf(
        type === "item_reference",
        `Item with id '${id}' not found. Items are not persisted when store is false.`,
        404,
      );
      // llama.cpp's demand, which OpenAI does not make.
      refuseIf(role === "assistant" && !type, "Cannot determine type of 'item'");
      refuseIf(call_id?.length > 64, "Invalid 'call_id': string too long.");
      refuseIf(
        role === "assistant" && id?.endsWith("_reasoned") && body.input[index - 1].type !== "reasoning",
        `Item '${id}' of type 'message' was provided without its required 'reasoning' item.`,
      );
      if (type === "reasoning")
        request.signed(item.encrypted_content ?? "", `The encrypted content for item ${id} could not be verified.`);
      else if (type === "function_call") request.call(call_id, item.name, JSON.parse(item.arguments));
      else if (type === "function_call_output") request.result(call_id, item.output);
      else if (role === "developer" || role === "system") system = content;
      else {
        for (const part of content) {
          if (part.image_url) request.image(part.image_url);
          else request.text(role, part.text);
        }
      }
    }
    return request.finish({ model: body.model, system, tools: body.tools, maxTokens: body.max_output_tokens });
  },
  write({ thinking, text, calls, stopReason, usage }, front) {
    const events = [{ type: "response.created", response: { id: "resp_1", created_at: 1, model: "any" } }];
    let output_index = 0;
    const add = (item, inner, done) => {
      events.push(
        { type: "response.output_item.added", output_index, item },
        ...inner.map((event) => ({ item_id: item.id, output_index, ...event })),
        {
          type: "response.output_item.done",
          output_index: output_index++,
          item: { ...item, status: "completed", ...done },
        },
      );
    };
    const deltas = (type, words, more) =>
      piecesOf(words).map((delta) => ({ type: `response.${type}.delta`, delta, ...more }));
    if (thinking) {
      const part = (stage) => ({ type: `response.reasoning_summary_part.${stage}`, summary_index: 0 });
      const summary = [
        part("added"),
        ...deltas("reasoning_summary_text", thinking, { summary_index: 0 }),
        part("done"),
      ];
      add({ type: "reasoning", id: "rs_1" }, summary, {
        encrypted_content: sign(thinking),
        summary: [{ type: "summary_text", text: thinking }],
      });
    }
    if (text)
      add(
        { type: "message", id: thinking ? "msg_reasoned" : "msg_1", role: "assistant" },
        deltas("output_text", text),
        { content: [{ type: "output_text", text, annotations: [] }] },
      );
    for (const call of calls) {
      const call_id = issueId(front, call, (n) => `call_${n}`);
      const item = { type: "function_call", id: `fc_${call_id}`, call_id, name: call.name, arguments: "" };
      add(item, deltas("function_call_arguments", call.json), { arguments: call.json });
    }
    const counts = {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.output,
    };
    if (stopReason === "max_tokens")
      events.push({
        type: "response.incomplete",
        response: { usage: counts, incomplete_details: { reason: "max_output_tokens" } },
      });
    else if (stopReason) events.push({ type: "response.completed", response: { usage: counts } });
    return events.map(sse).join("");
  },
};

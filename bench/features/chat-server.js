// Chat completions in which each agent reads one file a number of times, in the deltas of the scripted server.
import { json } from "node:stream/consumers";

const REMARK = "Reading the next part of the file now. ".repeat(20).match(/.{1,16}/g);

/** `reports` gets, for each agent that ends, how many of its results held `expected`. */
export function chatHandler({ reads, file_path, expected, reports }) {
  return async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const results = (await json(request)).messages.filter(({ role }) => role === "tool");
    const isLast = results.length === reads;
    if (isLast) reports.push(results.filter(({ content }) => JSON.stringify(content).includes(expected)).length);
    // An agent that repeats one call exactly is stopped.
    const read = { name: "Read", arguments: JSON.stringify({ file_path, limit: 1000 + results.length }) };
    const calls = [{ tool_calls: [{ index: 0, id: `call_${results.length}`, type: "function", function: read }] }];
    const deltas = [...REMARK.map((content) => ({ content })), ...(isLast ? [] : calls)];
    const choices = [
      ...deltas.map((delta) => ({ delta })),
      { delta: {}, finish_reason: isLast ? "stop" : "tool_calls" },
    ];
    const chunks = choices.map((choice) => JSON.stringify({ choices: [{ index: 0, ...choice }] }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`).join(""));
  };
}

import { assumedInfo, servedName } from "../catalog.js";
import { servedModel } from "../served-models.js";
import { sendFitted } from "../fit.js";
import { Dialects } from "../lessons.js";
import { CHAT_LESSONS, type ChatDialect, PLAIN_CHAT } from "./dialect.js";
import { chatRequestBody } from "./request.js";
import { ChatAssembler, type Habits } from "./stream.js";
import type { ModelClient } from "../client.js";
import type { Transport } from "../provider.js";
import { Endpoint } from "../http/endpoint.js";

/** Chat completions. `dialect` is what is known beforehand of the server's. */
export function chatClient(transport: Transport, dialect: Partial<ChatDialect & Habits> = {}): ModelClient {
  const endpoint = new Endpoint(transport);
  const dialects = new Dialects(() => ({ ...PLAIN_CHAT, ...dialect }), CHAT_LESSONS);
  const habits = { givesFinishReasons: dialect.givesFinishReasons ?? false };
  const sendIn =
    (spoken: ChatDialect): ModelClient["send"] =>
    (request, watcher) =>
      endpoint.stream(
        "/chat/completions",
        chatRequestBody(request, spoken),
        watcher,
        (onStart) => new ChatAssembler(request, watcher, onStart, habits),
      );
  return {
    async send(request, watcher) {
      if (request.webSearch)
        return { fault: "invalid", message: "Web search needs a Claude model.", maybeBilled: false };
      return dialects.speak(request.model.id, (spoken) => sendFitted(spoken.rules, sendIn(spoken), request, watcher));
    },
    async lookUp(model, signal, assumed = assumedInfo(model)) {
      const served = await servedModel(endpoint, servedName(model), signal);
      if ("fault" in served) return served;
      // A server of the user's own may go by the name of a hosted model, and does not cost what that does.
      return { ...assumed, ...served, ...(served.server && assumed.price?.input ? { price: undefined } : {}) };
    },
  };
}

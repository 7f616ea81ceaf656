import { messageOf } from "../../base/errors.js";
import type { HttpHandler } from "./handlers.js";
import type { HookInput } from "./protocol.js";
import { CappedOutput, type HookReply, replyFromText } from "./reply.js";

/** Posts the input as JSON, and reads the body like a command's output. */
export async function postHook(
  handler: HttpHandler,
  input: HookInput,
  env: Readonly<Record<string, string>>,
  signal: AbortSignal,
): Promise<HookReply> {
  const request = { method: "POST", headers: headersOf(handler, env), body: JSON.stringify(input), signal };
  // Following a redirect would hand the input and the headers to an address that the user did not name.
  const response = await fetch(handler.url, { ...request, redirect: "manual" }).catch((error: unknown) => {
    throw new Error(`it could not be reached (${messageOf((error as Error).cause ?? "the address is not usable")})`);
  });
  if (!response.ok) {
    await response.body?.cancel();
    return { failure: `it answered with status ${response.status}` };
  }
  const body = new CappedOutput();
  for await (const chunk of response.body ?? []) {
    body.add(chunk);
    if (body.overflowed) break;
  }
  return replyFromText(body, input.hook_event_name);
}

function headersOf({ headers, allowedEnvVars }: HttpHandler, env: Readonly<Record<string, string>>): Headers {
  const valueOf = (name: string): string => (allowedEnvVars.includes(name) ? (env[name] ?? "") : "");
  const expanded = new Headers({ "content-type": "application/json" });
  for (const [name, template] of Object.entries(headers)) {
    const value = template.replace(/\$\{(\w+)\}|\$([A-Za-z_]\w*)/g, (_, braced, bare) => valueOf(braced ?? bare));
    try {
      expanded.set(name, value);
    } catch {
      // The platform's own message quotes the value, which may be a secret.
      throw new Error(`its header ${name} is not valid`);
    }
  }
  return expanded;
}

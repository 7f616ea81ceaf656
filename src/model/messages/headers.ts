import { sdkHeaders } from "../http/headers.js";
import type { Connection, RequestHeaders } from "../provider.js";

/** What Anthropic's SDK sends, with the key as a bearer. */
export function messagesHeaders(connection: Connection): Promise<RequestHeaders> {
  return sdkHeaders(connection, async (options) => {
    const { BaseAnthropic } = await import("@anthropic-ai/sdk/client");
    const defaultHeaders = { "anthropic-workspace-id": connection.settings?.workspace };
    return new BaseAnthropic({ ...options, defaultHeaders, openTelemetry: false });
  });
}

import type { IncomingMessage } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { roomFor } from "../../base/descriptors.js";
import { codeOf, messageOf } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { oneLine } from "../../base/text.js";
import { openSocketPool } from "../../model/http/sockets.js";
import type { ToolContext } from "../tool.js";
import { isLoopback, isPrivateAddress, type Lookup } from "./addresses.js";
import { readBody } from "./body.js";
import { withDeadline } from "./deadline.js";

let turns: Lock | undefined;

const MAX_REDIRECTS = 10;
const LOOKUP_MS = 15_000;
const RESPONSE_MS = 60_000;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const INSTANT_REFRESH = /^0\s*[;,]\s*url\s*=\s*["']?([^"']+)/i;
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; brood)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip, br",
};

export interface Download {
  /** Where the redirects ended. */
  url: URL;
  /** The media type in lower case, or "" if the server gave none. */
  type: string;
  charset: string | undefined;
  /** Absent for a type that was not wanted. */
  bytes: Buffer | undefined;
}

interface Options {
  lookup: Lookup;
  wants: (type: string) => boolean;
  context: Pick<ToolContext, "signal" | "require">;
}

/** Where a request may go, now that it has been judged. */
interface Target {
  url: URL;
  addresses: string[];
  proxyURL: string | undefined;
}

export function parseWebUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  const subject = base ? `${base.href} redirects to a URL that` : "The URL";
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Error(`${subject} is not a whole http:// or https:// address.`);
  if (url.username || url.password) throw new Error(`${subject} holds a user name or password, which is never sent.`);
  url.hash = "";
  return url;
}

async function judge(url: URL, { lookup, context }: Options): Promise<Target> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const proxyURL = getProxyForUrl(url.href) || undefined;
  const deadline = { ms: LOOKUP_MS, late: "no answer came", signal: context.signal };
  let addresses = [host];
  try {
    if (!isIP(host)) addresses = await withDeadline(deadline, () => lookup(host));
    if (addresses.length === 0) throw new Error("it has no address.");
  } catch (error) {
    context.signal.throwIfAborted();
    if (!proxyURL) throw new Error(`Could not find ${host}: ${messageOf(error)}`);
    addresses = [];
  }
  // A name that only the proxy can resolve may well be an internal one.
  if (addresses.length === 0 || addresses.some(isPrivateAddress)) {
    await context.require({ kind: "fetch", url: url.href, isPrivate: true });
  }
  // A proxy cannot reach this machine's own loopback.
  return { url, addresses, proxyURL: addresses.some(isLoopback) ? undefined : proxyURL };
}

/** Answers with the addresses that were judged. A second look-up could give others. */
function pinnedTo(addresses: string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_host, options, answer) => {
    if (options.all) process.nextTick(answer, null, all);
    else process.nextTick(answer, null, all[0]?.address, all[0]?.family);
  };
}

async function open({ url, addresses, proxyURL }: Target, signal: AbortSignal): Promise<IncomingMessage> {
  // Sockets of its own, since one kept from another call would lead to an address that this call has not judged.
  const { agent, request } = await openSocketPool({ baseURL: url.href, proxyURL });
  signal.addEventListener("abort", () => agent.destroy());
  return new Promise((resolve, reject) => {
    request(url, { agent, signal, headers: HEADERS, lookup: pinnedTo(addresses) }, resolve)
      .on("error", (error) => reject(new Error(`Could not reach ${url.host}: ${error.message || codeOf(error)}`)))
      .end();
  });
}

/** A date counts from the server's own clock. */
function whenToRetry(retryAfter = "", date = ""): string {
  const now = Date.parse(date) || Date.now();
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : Math.ceil((Date.parse(retryAfter) - now) / 1000);
  return seconds >= 0 ? ` It asks you to wait ${seconds} seconds before you try again.` : "";
}

/** The response, or the URL that it redirects to. */
async function get(target: Target, wants: Options["wants"], signal: AbortSignal): Promise<Download | URL> {
  const { url } = target;
  const response = await open(target, signal);
  const { statusCode = 0, statusMessage = "", headers } = response;
  const location = REDIRECTS.has(statusCode) ? headers.location : INSTANT_REFRESH.exec(String(headers.refresh))?.[1];
  // Node reads headers as Latin-1, and servers write UTF-8.
  if (location) return parseWebUrl(Buffer.from(location, "latin1").toString(), url);
  if (statusCode >= 300) {
    const status = oneLine(`${statusCode} ${statusMessage}`, 80);
    throw new Error(`${url.href} answered ${status}.${whenToRetry(headers["retry-after"], headers.date)}`);
  }
  const contentType = headers["content-type"]?.toLowerCase() ?? "";
  const type = oneLine(contentType.split(";")[0] ?? "", 100);
  const charset = /;\s*charset\s*=\s*"?([\w.:-]+)/.exec(contentType)?.[1];
  try {
    return { url, type, charset, bytes: wants(type) ? await readBody(response) : undefined };
  } catch (error) {
    throw new Error(`Could not read ${url.href}: ${messageOf(error)}`);
  }
}

/** Fetches a URL that the rules have allowed. Each private address and each redirect is put to them before it is used. */
export async function download(first: URL, options: Options): Promise<Download> {
  const { context, wants } = options;
  turns ??= new Lock(roomFor("downloads"));
  let url = first;
  for (let redirects = 0; ; redirects++) {
    const target = await judge(url, options);
    // The clock runs for one request at a time, and so never while a person is being asked.
    const deadline = { ms: RESPONSE_MS, late: `${url.href} did not arrive`, signal: context.signal };
    const answer = await turns.run(
      () => withDeadline(deadline, (signal) => get(target, wants, signal)),
      context.signal,
    );
    if (!(answer instanceof URL)) return answer;
    if (redirects === MAX_REDIRECTS) throw new Error(`${first.href} redirects more than ${MAX_REDIRECTS} times.`);
    url = answer;
    await context.require({ kind: "fetch", url: url.href, isPrivate: false });
  }
}

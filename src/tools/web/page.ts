import type { Download } from "./download.js";
import type { Page } from "./page-text.js";

/** How far in the signs of a binary file are looked for. */
const SNIFFED_LENGTH = 1024;
/** Browsers heed a charset anywhere in the head, though the standard asks for it in the first 1,024 bytes. */
const DECLARATION_BYTES = 65_536;
/** In plain text a `meta` element is only text. */
const BYTE_ORDER_MARK_BYTES = 4;
const STARTS_AS_HTML = /^\s*<(!doctype html|html|head|body|!--)/i;
const UNSTATED = /^$|^(application|binary)\/octet-stream$/;
const HTML = /^(text\/html|application\/xhtml\+xml)$/;
const PDF = /^application\/(x-)?pdf$/;
const TEXT = /^text\/|[/+-](json|ndjson|jsonl|xml|yaml|toml|javascript|typescript|sh|sql)$/;

export function isWorthReading(type: string): boolean {
  return [UNSTATED, PDF, TEXT].some((kind) => kind.test(type));
}

function unread(why: string): Page {
  return { text: `[${why}]`, isUnread: true };
}

/** The text of a download. The converters are large, and are loaded only when they are needed. */
export async function pageOf(download: Download, fragment: string, signal: AbortSignal): Promise<Page> {
  const { url, type, charset, bytes } = download;
  const noText = `This is a file of ${type ? `the type ${type}` : "no stated type"}, which has no text to read.`;
  if (!bytes) return unread(noText);
  if (bytes.toString("latin1", 0, 5) === "%PDF-" || (PDF.test(type) && bytes.length > 0)) {
    const text = await (await import("./pdf.js")).pdfText(bytes, signal);
    return text === undefined ? unread("This PDF holds no text. It may be a scan.") : { text };
  }
  const isUnstated = UNSTATED.test(type);
  const text = (await import("encoding-sniffer")).decodeBuffer(bytes, {
    transportLayerEncodingLabel: charset,
    defaultEncoding: "utf-8",
    maxBytes: isUnstated || /(html|xml)$/.test(type) ? DECLARATION_BYTES : BYTE_ORDER_MARK_BYTES,
  });
  const start = text.slice(0, SNIFFED_LENGTH);
  if (isUnstated && start.includes("\0")) return unread(noText);
  if (HTML.test(type) || (isUnstated && STARTS_AS_HTML.test(start)))
    return (await import("./markdown.js")).markdownOf(text, url, fragment);
  return text.trim() === "" ? unread("The page has no text.") : { text };
}

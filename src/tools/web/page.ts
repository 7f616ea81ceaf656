import type { Download } from "./download.js";

export interface Page {
  text: string;
  title?: string;
}

/** How far in a PDF's signature, a page's charset and the signs of a binary file are looked for. */
const SNIFFED_BYTES = 1024;
const UNSTATED = /^$|^(application|binary)\/octet-stream$/;
const HTML = /^(text\/html|application\/xhtml\+xml)$/;
const PDF = /^application\/(x-)?pdf$/;
const TEXT = /^text\/|[/+-](json|ndjson|jsonl|xml|yaml|toml|javascript|typescript|sh|sql)$/;

export function isWorthReading(type: string): boolean {
  return [UNSTATED, PDF, TEXT].some((kind) => kind.test(type));
}

function decode(bytes: Buffer, charset = "utf-8"): string {
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    // No such charset is known.
    return bytes.toString();
  }
}

/** The text of a download. The converters are large, and are loaded only when they are needed. */
export async function pageOf({ url, type, charset, bytes }: Download, signal: AbortSignal): Promise<Page> {
  const start = bytes?.toString("latin1", 0, SNIFFED_BYTES) ?? "";
  const unstated = UNSTATED.test(type);
  if (bytes && (PDF.test(type) || start.startsWith("%PDF-"))) {
    return { text: await (await import("./pdf.js")).pdfText(bytes, signal) };
  }
  if (!bytes || (unstated && start.includes("\0"))) {
    return { text: `[This is a file of ${type ? `the type ${type}` : "no stated type"}, which has no text to read.]` };
  }
  if (!HTML.test(type) && !(unstated && /^\s*<(!doctype )?html/i.test(start))) return { text: decode(bytes, charset) };
  const html = decode(bytes, charset ?? /<meta[^>]+charset=["']?([\w-]+)/i.exec(start)?.[1]);
  return (await import("./markdown.js")).markdownOf(html, url);
}

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { withDeadline } from "./deadline.js";

const READING_MS = 30_000;
const MAX_PAGES = 1000;
const MAX_CHARS = 5_000_000;
const MAX_HEAP_MB = 512;
const MAX_GROWTH_BYTES = 1024 ** 3;
const MEMORY_CHECK_MS = 50;

// Source text, so that the thread needs no file of its own in the bundle.
const READER = `
(async () => {
  const { parentPort, workerData } = await import("node:worker_threads");
  const { getDocumentProxy } = await import(workerData.library);
  const pdf = await getDocumentProxy(workerData.bytes, { verbosity: 0, isEvalSupported: false });
  const pages = [];
  for (let room = ${MAX_CHARS}; room > 0 && pages.length < Math.min(pdf.numPages, ${MAX_PAGES}); ) {
    const { items } = await (await pdf.getPage(pages.length + 1)).getTextContent();
    let base;
    const textOf = (item) => {
      if (!item.str?.trim()) return item.str ?? "";
      // Smaller letters just off the baseline of those before them.
      const rise = base && item.height < base.height * 0.9 ? (item.transform[5] - base.transform[5]) / base.height : 0;
      const tag = rise > 0.15 && rise < 0.7 ? "sup" : rise < -0.1 && rise > -0.5 ? "sub" : "";
      if (!tag) base = item;
      return tag ? "<" + tag + ">" + item.str + "</" + tag + ">" : item.str;
    };
    pages.push(items.map((item) => textOf(item) + (item.hasEOL ? "\\n" : "")).join("").replace(/<\\/(su[pb])><\\1>/g, "").slice(0, ${MAX_CHARS}));
    room -= pages.at(-1).length;
  }
  parentPort.postMessage({ pages, total: pdf.numPages });
})().catch((error) => process.nextTick(() => { throw new Error(error.message); }));`;

interface Reading {
  pages: string[];
  total: number;
}

/** A small PDF can unpack to gigabytes or loop for ever, so it is read on a thread that can be ended. */
function readOnThread(bytes: Buffer, over: AbortSignal): Promise<Reading> {
  const library = pathToFileURL(createRequire(import.meta.url).resolve("unpdf")).href;
  const worker = new Worker(READER, {
    eval: true,
    workerData: { library, bytes },
    env: {},
    execArgv: [],
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  return new Promise((resolve, reject) => {
    // The heap limit does not count buffers.
    const mostBytes = process.memoryUsage.rss() + MAX_GROWTH_BYTES;
    const watch = setInterval(() => {
      if (process.memoryUsage.rss() > mostBytes) reject(new Error("It takes too much memory."));
    }, MEMORY_CHECK_MS);
    over.addEventListener("abort", () => {
      clearInterval(watch);
      void worker.terminate();
    });
    worker.on("message", resolve).on("error", reject);
  });
}

/** One PDF at a time for each thread of agents, which bounds the memory that they take together. */
const lock = new Lock();

/** Undefined if no page has any. */
export async function pdfText(bytes: Buffer, signal: AbortSignal): Promise<string | undefined> {
  const deadline = { ms: READING_MS, late: "It was not done", signal };
  const reading = lock.run(() => withDeadline(deadline, (over) => readOnThread(bytes, over)));
  const { pages, total } = await withDeadline({ ...deadline, ms: READING_MS * 20 }, () => reading).catch(
    (error: unknown) => {
      throw new Error(`The PDF could not be read. ${messageOf(error)}`);
    },
  );
  if (pages.every((page) => page.trim() === "")) return undefined;
  const rest = total > pages.length ? [`[Pages ${pages.length + 1} to ${total} were not read.]`] : [];
  return [
    ...pages.map(
      (page, index) => `[Page ${index + 1}]\n${page.trim() || "[This page holds no text. It may be a scan.]"}`,
    ),
    ...rest,
  ].join("\n\n");
}

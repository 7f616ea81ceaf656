import { attempt } from "../../base/errors.js";

const ENDS_URL = /[\s<>"`|\\^{}“”‘’«»—…，。；：！？、（）【】「」]/;
const TRAILING_PUNCTUATION = ".,;:!?'*_~";
const OPENER_OF = new Map([
  [")", "("],
  ["]", "["],
]);
const TRACKING_PARAMETER =
  /^(utm_.*|gclid|dclid|gbraid|wbraid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_gl|ref_src)$/i;

/** Where the URL that starts at `start` ends. Brackets that it opens itself belong to it, as in Wikipedia's. */
function endOfUrl(text: string, start: number): number {
  const open: number[] = [];
  let end = start;
  for (; end < text.length; end++) {
    const char = text.charAt(end);
    if (ENDS_URL.test(char) || (char === "," && /^,https?:\/\//i.test(text.slice(end, end + 9)))) break;
    if (char === "(" || char === "[") open.push(end);
    else if (OPENER_OF.has(char)) {
      if (text.charAt(open.at(-1) ?? -1) !== OPENER_OF.get(char)) break;
      open.pop();
    }
  }
  return end;
}

/** Without the punctuation of the sentence around it, or a footnote's mark such as `[1]`. */
function trimmed(candidate: string): string {
  let end = candidate.length;
  for (;;) {
    const footnote = /\[\d{1,3}\]$/.exec(candidate.slice(Math.max(0, end - 5), end));
    if (footnote) end -= footnote[0].length;
    else if (`${TRAILING_PUNCTUATION}([`.includes(candidate.charAt(end - 1))) end--;
    else return candidate.slice(0, end);
  }
}

/** The http and https URLs in prose or Markdown, each once, in order. */
export function citedUrls(text: string): string[] {
  const urls = new Set<string>();
  const scheme = /https?:\/\//gi;
  for (let match = scheme.exec(text); match; match = scheme.exec(text)) {
    scheme.lastIndex = endOfUrl(text, match.index);
    const url = trimmed(text.slice(match.index, scheme.lastIndex));
    if (URL.canParse(url)) urls.add(url);
  }
  return [...urls];
}

/** Equal for URLs that differ only in fragment, scheme, `www.`, trailing slash, escaping or tracking parameters. */
export function urlKey(url: string): string {
  if (!URL.canParse(url)) return url;
  const { host, pathname, searchParams } = new URL(url);
  const query = new URLSearchParams([...searchParams].filter(([name]) => !TRACKING_PARAMETER.test(name))).toString();
  return `${host.replace(/^www\./, "")}${(attempt(() => decodeURI(pathname)) ?? pathname).replace(/\/$/, "")}${query && `?${query}`}`;
}

const THINKING = "think|thinking|thought|thoughts|reasoning|scratchpad";
const THINKING_TAG = new RegExp(String.raw`<(/?)(?:${THINKING})>|\[(/?)THINK\]`, "gi");

/** A reply less its thinking. Some servers leave out the opening tag, and a reply that was cut off has no closing one. */
export function withoutThinking(reply: string): string {
  let kept = "";
  let from: number | undefined = 0;
  for (const { 0: tag, 1: slash, 2: otherSlash, index } of reply.matchAll(THINKING_TAG)) {
    if (slash || otherSlash) {
      if (from !== undefined) kept = "";
      from = index + tag.length;
    } else if (from !== undefined) {
      kept += `${reply.slice(from, index)}\n`;
      from = undefined;
    }
  }
  return kept + (from === undefined ? "" : reply.slice(from));
}

const SYMBOLS: Record<string, string> = { pi: "π", sqrt: "√", times: "×", cdot: "×", div: "/", pm: "±", approx: "≈" };
const FRACTION = /\\[dtc]?frac ?(?:\{([^{}]{1,80})\}|(\d)) ?(?:\{([^{}]{1,80})\}|(\d))/g;

function fraction(_: string, top = "", topDigit = "", bottom = "", bottomDigit = ""): string {
  const part = (text: string): string => (/^-?[\w.,]+$/.test(text.trim()) ? text.trim() : `(${text.trim()})`);
  return `${part(top + topDigit)}/${part(bottom + bottomDigit)}`;
}

function withoutLatex(text: string): string {
  if (!/[\\${]/.test(text)) return text;
  return text
    .replace(/(?<=\d)(?:\{,\}|,\\!|\\,)(?=\d{3})/g, ",")
    .replace(/\\(?:text|math|operatorname)[a-z]{0,6} ?\{([^{}]{0,200})\}|\\mbox\{([^{}]{0,200})\}/g, "$1$2")
    .replace(/\^ ?\{?\\circ\}?/g, "°")
    .replace(/\\(pi|sqrt|times|cdot|div|pm|approx)(?![a-z])/g, (_, name: string) => SYMBOLS[name] ?? "")
    .replace(/([\^_√])\{(\w{1,20})\}/g, "$1$2")
    .replace(/(?<=\d)(?=\\[dtc]?frac)/g, " ")
    .replace(FRACTION, fraction)
    .replace(/\\(?:left|right|displaystyle|q?quad)(?![a-z])|\\[()[\]!]|\\?\$/g, "")
    .replace(/\\[,;: ]/g, " ")
    .replace(/\\([%{}&#_])/g, "$1");
}

/** What a reader sees of some Markdown or LaTeX, on one line. Stars stay where they multiply. */
export function plainText(text: string): string {
  return withoutLatex(
    text
      .replace(/(?<=\d)(?=[¼-¾⅐-⅞])/g, " ")
      .replace(/[²³⁰-⁹]+/g, "^$&")
      .normalize("NFKC"),
  )
    .replace(/^\s*(?:#{1,6} |[-*+•] (?=\S)|> (?=[\w*]))/, "")
    .replace(/<\/?(?:b|i|em|strong|code|p|u)>|`+/g, "")
    .replace(/(?<![\w)*])(?:\*+|_+)(?=[^\s*_])|(?<=[^\s*_])(?:\*+|_+)(?![\w(*])|^\*{2,3}(?= )/g, "")
    .replace(/−|(?<![\w)] ?)–(?=\d)/g, "-")
    .replace(/⁄/g, "/")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\s+/g, " ")
    .trim();
}

export function boldSpans(text: string): string[] {
  return Array.from(text.matchAll(/\*\*([^*\n]{1,200})\*\*/g), ([, span = ""]) => span);
}

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#3b6fd4"><circle cx="8" cy="4" r="3"/><circle cx="2.5" cy="12" r="2"/><circle cx="8" cy="12" r="2"/><circle cx="13.5" cy="12" r="2"/></svg>`;

/** The one HTML page of the server and the export. An export's data goes between `opening` and `closing`. */
export interface PageDocument {
  policy: string;
  opening: string;
  closing: string;
}

function hashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** The build puts the page's files beside the bundle that holds this module. */
function built(name: string): string {
  return readFileSync(new URL(name, import.meta.url), "utf8");
}

export function pageDocument(mayConnectTo: "'self'" | "'none'"): PageDocument {
  const script = built("viewer-page.js");
  const style = built("viewer-page.css");
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    `connect-src ${mayConnectTo}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  const opening = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>brood</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="app"></div>
`;
  return { policy, opening, closing: `<script>${script}</script>\n</body>\n</html>\n` };
}

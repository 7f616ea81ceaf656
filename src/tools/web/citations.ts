export function citedUrls(text: string): string[] {
  return text.match(/https?:\/\/\S+/g) ?? [];
}

export function urlKey(url: string): string {
  return url;
}

export interface Page {
  text: string;
  title?: string | undefined;
  /** Where in the text the URL's fragment points. */
  start?: number;
  /** The text only says why there is nothing to read here, so the page is no source. */
  isUnread?: boolean;
}

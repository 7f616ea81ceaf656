declare module "@joplin/turndown-plugin-gfm" {
  import type TurndownService from "turndown";

  const plugins: { tables: TurndownService.Plugin };
  export default plugins;
}

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ScriptedRequest } from "brood/testing";
import { expect, type TestContext } from "vitest";
import type { scene } from "../../support/scene.js";
import { terminal } from "../terminal.js";

type Scene = Awaited<ReturnType<typeof scene>>;

export const AT_REST = /\n>\n {2}Enter sends.*$/;

/** What the user said last, without what brood adds to a first message. */
export function said({ turn, prompt, lastText }: ScriptedRequest) {
  return turn === 0 ? prompt : lastText;
}

/** A conversation in a terminal. Once it has ended, the screen shows the terminal's modes. */
export async function talk(context: Pick<TestContext, "skip">, set: Scene, args = "", env?: Record<string, string>) {
  const pane = terminal(context, set, `${args}; code=$?; stty -a; (exit $code)`, { env });
  // tmux takes more commands after a semicolon.
  const tmux = (...words: string[]) => pane.press(";", ...words);
  const query = (format: string) => pane.screen(";", "display", "-p", format).split("\n").at(-1);
  const type = (text: string) => pane.press("-l", text);
  await pane.shows(/\/help|exit code/);
  return {
    ...pane,
    tmux,
    query,
    type,
    enter(text: string) {
      type(text);
      pane.press("Enter");
    },
    paste(text: string) {
      const file = join(set.home, "clipboard");
      writeFileSync(file, text);
      tmux("load-buffer", file, ";", "paste-buffer", "-p");
    },
    /** Waits for `pattern`, and then for the parent's turn to end. */
    async rests(pattern: RegExp) {
      await pane.shows(pattern);
      return pane.shows(AT_REST);
    },
    async endsWith(exitCode: number) {
      expect(await pane.exitCode()).toBe(exitCode);
      expect(pane.screen()).toMatch(/ icanon .* echo /);
      expect(pane.screen()).not.toContain("───");
      return pane.screen();
    },
  };
}

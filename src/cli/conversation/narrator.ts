import { oneLine, plural } from "../../base/text.js";
import type { RunEvent } from "../../index.js";
import { todoWriteTool } from "../../tools/todo-write.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { Prose } from "./prose.js";
import { clipLine, measurable, toned, wrap, wrapLine } from "./rows.js";
import type { Stage } from "./stage.js";

/** A message within this is repeated in the scrollback. Of a longer one, the first rows are. */
const ECHOED = { rows: 20, characters: 2000, firstRows: 4 };
const THOUGHT_LENGTH = 300;
const REPORT = /^<report .*?status="(\w+)"(?:.*? error="((?:[^"\\]|\\.)*))?/;

const TODO_LOOKS = { completed: ["✓", "dim"], in_progress: ["▸", "bold"], pending: ["○", undefined] } as const;

type Page = Pick<Stage, "say" | "gap" | "size">;

/** A child's report is markup for the model. The user needs only how it ended, and why. */
function failureOf(summary: string): string {
  const [, status, why] = REPORT.exec(summary) ?? [];
  return status
    ? [status, why?.replace(/\\(.)/g, (_, next: string) => (next === "n" ? " " : next))].filter(Boolean).join(": ")
    : summary;
}

function todoLines(input: unknown): Line[] {
  return (todoWriteTool.input.safeParse(input).data?.todos ?? []).map(({ content, status }) => {
    const [mark, tone] = TODO_LOOKS[status];
    return [{ text: `  ${mark}  ${cellText(content)}`, tone }];
  });
}

/** Writes the dialogue between the user and the parent into the scrollback. */
export class Narrator {
  readonly #page: Page;
  /** The text of the reply that is coming, once there is some. */
  #prose: Prose | undefined;
  #thought = "";
  /** What was printed last. Lines of one kind stand together. */
  #kind: "prose" | "steps" | "other" = "other";

  constructor(page: Page) {
    this.#page = page;
  }

  /** What has come of the reply and is not in the scrollback yet. */
  preview(): Line[] {
    return this.#prose?.preview(this.#columns) ?? this.#thoughtLines();
  }

  user(text: string): void {
    const lines = measurable(text.slice(0, ECHOED.characters).trimEnd()).split("\n");
    const rows = lines.flatMap((line) =>
      wrap(line, this.#columns - 2).map((row, index) => (index > 0 ? row.trimStart() : row)),
    );
    const shown = rows.map((row, index) => toned(`${index === 0 ? ">" : " "} ${row}`, "bold"));
    const size = `${plural(text.trimEnd().split("\n").length, "line")}, ${plural(text.length, "character")}`;
    const isCut = rows.length > ECHOED.rows || text.length > ECHOED.characters;
    this.aside(isCut ? [...shown.slice(0, ECHOED.firstRows), toned(`  [${size} in all]`, "dim")] : shown);
  }

  /** A whole answer, as from an earlier visit. */
  answer(text: string): void {
    this.#write(text);
    this.#endReply();
  }

  /** Lines that are set apart, and printed as they are. */
  aside(lines: readonly Line[]): void {
    this.#print("other", lines);
  }

  /** brood's own words, set apart and wrapped. */
  tell(...lines: Line[]): void {
    this.aside(this.#wrapped(lines));
  }

  /** Brief lines on what is being done. */
  steps(lines: readonly Line[]): void {
    this.#print("steps", this.#wrapped(lines));
  }

  /** Takes an event of the parent's. */
  follow(event: RunEvent): void {
    switch (event.type) {
      case "delta":
        if (event.kind === "text") this.#write(event.text);
        else if (this.#thought.length < THOUGHT_LENGTH) this.#thought += event.text;
        return;
      case "message":
        if (!this.#prose) this.#write(event.text);
        else if (event.text === "") return this.#dropReply();
        return this.#endReply();
      case "retry":
        return this.#dropReply();
      case "tool_call":
        this.#step([
          { text: `→ ${event.name}`, tone: "busy" },
          { text: ` ${cellText(event.summary)}`, tone: "dim" },
        ]);
        return this.steps(event.name === todoWriteTool.name ? todoLines(event.input) : []);
      case "tool_result":
        if (event.isError) this.#step(toned(`  ✗ ${event.name}: ${cellText(failureOf(event.summary))}`, "warn"));
        return;
      case "agent_end":
        return this.#endReply();
      default:
    }
  }

  get #columns(): number {
    return this.#page.size.columns;
  }

  #print(kind: "prose" | "steps" | "other", lines: readonly Line[]): void {
    if (lines.length === 0) return;
    if (kind !== this.#kind || kind === "other") this.#page.gap();
    this.#kind = kind;
    this.#page.say(lines);
  }

  #wrapped(lines: readonly Line[]): Line[] {
    return lines.flatMap((line) => (line === "" ? line : wrapLine(line, this.#columns)));
  }

  #step(line: Line): void {
    this.steps([clipLine(line, this.#columns)]);
  }

  #thoughtLines(): Line[] {
    const thought = oneLine(this.#thought, THOUGHT_LENGTH);
    return thought ? [clipLine(toned(`Thinking: ${thought}`, "dim"), this.#columns)] : [];
  }

  #endThought(): void {
    this.steps(this.#thoughtLines());
    this.#thought = "";
  }

  #write(text: string): void {
    if (this.#prose) return this.#print("prose", this.#prose.add(text, this.#columns));
    if (text.trim() === "") return;
    this.#endThought();
    this.#page.gap();
    [this.#prose, this.#kind] = [new Prose(), "prose"];
    this.#write(text.replace(/^\n+/, ""));
  }

  #endReply(): void {
    this.#print("prose", this.#prose?.end(this.#columns) ?? []);
    this.#prose = undefined;
    this.#endThought();
  }

  /** The scrollback cannot be taken back, so it says that what stands there does not count. */
  #dropReply(): void {
    const hadText = this.#prose !== undefined;
    this.#thought = "";
    this.#endReply();
    if (hadText) this.steps([toned("[That reply broke off, and does not count.]", "warn")]);
  }
}

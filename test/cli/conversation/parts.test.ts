import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { Editor } from "../../../src/cli/conversation/editor.js";
import { History } from "../../../src/cli/conversation/history.js";
import { InputLine } from "../../../src/cli/conversation/input-line.js";
import { type Input, readKeys } from "../../../src/cli/conversation/keys.js";
import { Narrator } from "../../../src/cli/conversation/narrator.js";
import { Prose } from "../../../src/cli/conversation/prose.js";
import { wrapLine } from "../../../src/cli/conversation/rows.js";
import { type Line, render } from "../../../src/cli/terminal/text.js";
import { widthOf } from "../../../src/cli/terminal/width.js";
import { tempFolder } from "../../support/folders.js";

const SEEDS = [1, 2, 3, 4, 5];
const plain = (lines: Line[]) => lines.map((line) => render(line, false));

function picker(seed: number) {
  let state = seed;
  return <Item>(items: readonly Item[]) => {
    state = (state * 48_271) % 2_147_483_647;
    return items[state % items.length] as Item;
  };
}

function editing(text: string, ...keys: string[]) {
  const editor = new Editor();
  for (const character of text) editor.insert(character);
  for (const key of keys) editor.press(key);
  return editor;
}

describe("the editor", () => {
  test.for([
    ["one two", ["ctrl-w"], "one |"],
    ["one two", ["alt-b", "ctrl-k", "home", "ctrl-y"], "two|one "],
    ["one two", ["ctrl-a", "alt-d", "delete"], "|two"],
    ["one\ntwo", ["left", "ctrl-u"], "one\n|o"],
    ["ae\u0301", ["backspace"], "a|"],
    ["a👨‍👩‍👧b", ["left", "left"], "a|👨‍👩‍👧b"],
    ["", ["backspace", "delete", "left", "ctrl-w", "f5"], "|"],
  ] as const)("turns %j with %j into %j", ([text, keys, expected]) => {
    const editor = editing(text, ...keys);
    editor.insert("|");
    expect(editor.text).toBe(expected);
  });

  test("wraps between words, and never through a wide character", () => {
    expect(editing("one two three").layout(9)).toMatchObject({ rows: ["one two ", "three"], cursor: { row: 1 } });
    expect(editing("日本語", "left").layout(5)).toMatchObject({ rows: ["日本", "語"], cursor: { row: 1, column: 0 } });
  });

  test("shows a long paste by its size, and deletes it in one step", () => {
    const editor = editing("see ");
    editor.insert("line\n".repeat(40));
    expect(editor.layout(80).rows).toEqual(["see [40 lines pasted]"]);
    editor.press("backspace");
    expect(editor.text).toBe("see ");
  });

  test.for(SEEDS)("keeps its rows safe and in bounds, with the cursor where text goes in (seed %d)", (seed) => {
    const pick = picker(seed);
    const editor = new Editor();
    for (let step = 0; step < 300; step++) {
      editor.insert(pick(["a", "word ", " ", "日本", "🙂", "\u0301", "\n", "\t", "\x1b[2J"]));
      editor.press(pick(["left", "right", "alt-b", "alt-f", "home", "end", "backspace", "delete", "ctrl-w", "ctrl-y"]));
      const columns = pick([8, 13, 40]);
      editor.moveRow(pick([-1, 1] as const), columns);
      const { text } = editor;
      editor.insert("|");
      editor.press("left");
      const { rows, cursor } = editor.layout(columns);
      expect(rows.filter((row) => widthOf(row) > columns || /\p{Cc}/u.test(row))).toEqual([]);
      expect(widthOf(rows[cursor.row]?.split("|")[0] ?? "")).toBe(cursor.column);
      editor.press("delete");
      expect(editor.text).toBe(text);
    }
  });
});

describe("history", () => {
  test("is reached from the first row, and gives the draft back", () => {
    const history = new History(tempFolder());
    history.add("earlier");
    const line = new InputLine(history);
    line.take({ kind: "pasted", text: "a\nb" }, 80);
    const after = (name: string) => line.take({ kind: "key", name }, 80) ?? line.editor.text;
    expect(["up", "up", "up", "down", "down"].map(after)).toEqual(["a\nb", "earlier", "earlier", "a\nb", "a\nb"]);
  });

  test("keeps the latest 500, skips damage, and loses nothing to another conversation", () => {
    const home = tempFolder();
    const path = join(home, "history.jsonl");
    writeFileSync(path, `${'"old"\n'.repeat(600)}{broken\n7\n`);
    const [one, other] = [new History(home), new History(home)];
    one.add("mine");
    other.add("theirs");
    expect(readFileSync(path, "utf8")).toBe(`${'"old"\n'.repeat(498)}"mine"\n"theirs"\n`);
  });
});

test("a paste ends at its mark, wherever the bytes are cut and whatever it holds", () => {
  const bytes = Buffer.from("\x1b[200~日\r\n\x03\x1b[A\x1b[\x1b[201~\r");
  for (let cut = 1; cut < bytes.length; cut++) {
    const stream = new PassThrough();
    const inputs: Input[] = [];
    readKeys(stream, (input) => inputs.push(input));
    for (const part of [bytes.subarray(0, cut), bytes.subarray(cut)]) stream.emit("data", part);
    expect(inputs).toEqual([
      { kind: "pasted", text: "日\n\x03\x1b[A\x1b[" },
      { kind: "key", name: "return" },
    ]);
  }
});

describe("a streamed answer", () => {
  const code = `\t${"code(**kwargs) ".repeat(4)}`;
  const answer = `# Title\r\nIt is **very bold** \x1b]0;x\x07 and 🙂 ${"日本語".repeat(12)}.\n- ${"item ".repeat(30)}\n\`\`\`\n${code}\n\`\`\`\nEnd`;
  function rowsOf(pieces: string[]) {
    const prose = new Prose();
    return plain([...pieces.flatMap((piece) => prose.add(piece, 30)), ...prose.end(30)]);
  }

  test("is wrapped and safe, with its code left whole", () => {
    const rows = rowsOf([answer]);
    expect(rows.slice(0, 2)).toEqual(["# Title", "It is very bold"]);
    expect(rows).toContain("  item item item item item");
    expect(rows.filter((row) => widthOf(row) > 30 || /\p{Cc}/u.test(row))).toEqual([code.replace("\t", "    ")]);
  });

  test("has its tables drawn within the width, whatever the cuts", () => {
    const table =
      "| Name | n |\n|---|--:|\n| **日本** a\\|b | 7 |\n| one two three four five six seven | 12 |\nEnd\n| no table";
    expect(rowsOf(table.split(""))).toEqual(rowsOf([table]));
    expect(rowsOf([table]).map((row) => row.trimEnd())).toEqual([
      "Name                      │  n",
      "──────────────────────────┼───",
      "日本 a|b                  │  7",
      "──────────────────────────┼───",
      "one two three four five   │ 12",
      "six seven                 │",
      "End",
      "| no table",
    ]);
  });

  test("keeps the bars of code in a table's cell", () => {
    const rows = rowsOf(["| a | b |\n|---|---|\n| `x | y` | p || q |\n| | z |\n"]);
    expect(rows.slice(2).map((row) => row.trimEnd())).toEqual(["`x | y` │ p || q", "        │ z"]);
  });

  test.for(SEEDS)("reads the same however it is cut into deltas (seed %d)", (seed) => {
    const pick = picker(seed);
    const pieces: string[] = [];
    for (let at = 0; at < answer.length; at += pieces.at(-1)?.length ?? 0)
      pieces.push(answer.slice(at, at + pick([1, 2, 3, 16])));
    expect(rowsOf(pieces).join("").replaceAll(" ", "")).toBe(rowsOf([answer]).join("").replaceAll(" ", ""));
  });
});

test("a row of a table that is too long goes on below its text", () => {
  expect(plain(wrapLine([{ text: "  Cap   ", tone: "dim" }, "one two three four"], 20))).toEqual([
    "  Cap   one two",
    "        three four",
  ]);
});

test.for([
  ['<report id="a1" status="failed" turns="1" error="No \\"x\\" here."/>', 'failed: No "x" here.'],
  ['<report id="a1" status="cancelled" turns="1" error="The user sto…', "cancelled: The user sto…"],
  ["No such agent type.", "No such agent type."],
] as const)("a Task that ends with %s is told in plain words", ([summary, words]) => {
  const said: Line[] = [];
  const say = (lines: readonly Line[]) => void said.push(...lines);
  const narrator = new Narrator({ say, gap: () => undefined, size: { columns: 80, rows: 24 } });
  narrator.follow({ type: "tool_result", agentId: "root", toolUseId: "t", name: "Task", isError: true, summary });
  expect(said.map((line) => render(line, false))).toEqual([`  ✗ Task: ${words}`]);
});

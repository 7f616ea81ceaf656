import { describe, expect, test } from "vitest";
import { Board } from "../../src/cli/progress/board.js";
import { frameLines } from "../../src/cli/progress/frame.js";
import { Notices } from "../../src/cli/progress/notices.js";
import { render } from "../../src/cli/terminal/text.js";
import { widthOf } from "../../src/cli/terminal/width.js";
import type { RunEvent } from "../../src/index.js";
import { emptyUsage } from "../../src/transcript/usage.js";
import { delegating, latch, scene, task } from "../support/scene.js";
import { CONTROLS } from "./reading.js";
import { terminal } from "./terminal.js";

type Standing = "queued" | "running" | "completed" | "failed" | "cancelled";

function boardOf(children: { status: Standing; item?: string; parentId?: string; phase?: string }[]) {
  const board = new Board();
  for (const [index, { status, item = `file-${index + 1}`, parentId = "root", phase = null }] of children.entries()) {
    const agentId = `a${index + 1}`;
    const about = { agentId, model: "m", costUsd: 0, usage: emptyUsage() };
    const place = { number: index + 1, parentId, agentType: "t", description: "d", item, phase };
    const events: RunEvent[] = [{ type: "agent_added", ...about, ...place, status: "queued" }];
    if (status !== "queued") {
      events.push(
        { type: "agent_start", agentId },
        { type: "usage", ...about, usage: { ...emptyUsage(), input_tokens: 1500 }, costUsd: 0.02, runCostUsd: 1 },
        { type: "tool_call", agentId, toolUseId: "t", name: "Read", input: {}, summary: item },
      );
    }
    if (status !== "queued" && status !== "running")
      events.push({
        type: "agent_end",
        durationMs: 1000,
        agentId,
        status,
        error: "It broke.",
        summary: "Fine.",
        turns: 1,
        costUsd: 0.02,
      });
    for (const event of events) board.apply(event, 0);
  }
  return board;
}

const draw = (board: Board, columns = 80, rows = 20) =>
  frameLines(board, { columns, rows }, 2000).map((line) => render(line, false));
const many = (count: number, status: Standing) => Array.from({ length: count }, () => ({ status }));

describe("a frame", () => {
  test("groups a workflow's agents by phase, and counts those that do not fit in each", () => {
    const inPhase = (phase: string, count: number, status: Standing) =>
      many(count, status).map((each) => ({ ...each, phase }));
    const board = boardOf([
      ...inPhase("Find", 40, "completed"),
      ...inPhase("Check", 1, "running"),
      ...inPhase("Find", 1, "failed"),
      ...inPhase("Rank", 1, "queued"),
    ]);
    expect(
      draw(board, 90, 8)
        .slice(2)
        .map((line) => line.replace(/ {2,}/g, "  ").trimEnd()),
    ).toEqual([
      "├─ ✗ Find  40 completed, 1 failed  61.5k  $0.82",
      "│  └─ ✗ #42 file-42  failed: It broke.  1.0s  1.5k  $0.0200",
      "├─ ⠋ Check  1 running  1.5k  $0.0200",
      "│  └─ ⠋ #41 file-41  Read file-41  2.0s  1.5k  $0.0200",
      "└─ · Rank  1 queued",
      "and 41 more: 40 completed, 1 queued",
    ]);
    const oneEach = boardOf(many(50, "running").map((each, at) => ({ ...each, phase: `p${at}` })));
    expect(draw(oneEach, 90, 12).at(-1)).toBe("and 46 more: 46 running");
  });

  test("shows each child under its parent, with its activity, time, tokens and cost", () => {
    const board = boardOf([{ status: "running" }, { status: "queued" }, { status: "failed", parentId: "a1" }]);
    expect(draw(board, 70)).toEqual([
      "1/3 ended · 1 failed · 1 running · 2.0s · 3.0k tokens · $1.00",
      expect.stringMatching(/^⠋ root *$/),
      "├─ ⠋ #1 file-1     Read file-1                    2.0s   1.5k  $0.0200",
      "│  └─ ✗ #3 file-3  failed: It broke.              1.0s   1.5k  $0.0200",
      "└─ · #2 file-2     queued",
    ]);
  });

  test("does not count a child that was stopped as a failure", () => {
    const board = boardOf([{ status: "failed" }, { status: "cancelled" }]);
    expect(draw(board)[0]).toContain("2/2 ended · 1 failed · 1 cancelled");
  });

  test.for([1000, 10_000])("of %d children has failures, then those at work, and counts for the rest", (count) => {
    const children = [...many(500, "completed"), ...many(40, "running"), ...many(2, "failed")];
    const lines = draw(boardOf([...children, ...many(count - children.length, "queued")]));
    expect(lines).toHaveLength(20);
    expect(lines[0]).toContain(`502/${count} ended · 2 failed · 40 running`);
    expect(
      lines
        .slice(2, -1)
        .map((line) => line.charAt(3))
        .join(""),
    ).toBe(`✗✗${"⠋".repeat(15)}`);
    expect(lines.at(-1)).toBe(`and ${count - 17} more: 500 completed, 25 running, ${count - 542} queued`);
  });

  test("keeps room for work in progress however many have failed, and shows whom a deep child works for", () => {
    const board = boardOf([...many(100, "failed"), { status: "completed" }, { status: "running", parentId: "a101" }]);
    expect(draw(board).join("\n")).toMatch(/└─ ✓ #101 .*\n {3}└─ ⠋ #102 /);
  });

  test("fits any terminal, whatever the items hold", () => {
    expect(["abc", "日本語", "😀", "e\u0301", "한글"].map(widthOf)).toEqual([3, 6, 2, 1, 4]);
    const items = ["日本語".repeat(40), "😀".repeat(60), "a\x1b[2J\nb\tc".repeat(20), "x".repeat(5000)];
    const board = boardOf(
      Array.from({ length: 30 }, (_, index) => ({
        status: "running" as const,
        item: items[index % 4],
        parentId: index < 8 && index > 0 ? `a${index}` : "root",
      })),
    );
    for (const columns of [1, 11, 12, 20, 55, 56, 79, 200]) {
      for (const rows of [1, 2, 3, 24, 50]) {
        const lines = draw(board, columns, rows);
        expect(lines.length).toBeLessThanOrEqual(rows);
        expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(columns);
        expect(lines.join("")).not.toMatch(/\p{Cc}/u);
      }
    }
  });
});

test("compactions are told as they come, and in a crowd only now and then", () => {
  const notices = new Notices(boardOf(many(1, "running")));
  const event = { type: "compaction", agentId: "a1", stage: "summary", tokensBefore: 9000, tokensAfter: 2000 } as const;
  const said = [0, 1, 2, 3, 4, 60_000].flatMap((now) => notices.about(event, now)).map((line) => render(line, false));
  expect(said).toHaveLength(4);
  expect(said[0]).toBe("#1 file-1: compacted from 9.0k to 2.0k tokens (summary)");
  expect(said[3]).toContain("6 compactions so far");
});

describe("on a real terminal", () => {
  test("the tree is drawn while a child works, and stays when the run ends", async (context) => {
    const seen = latch();
    const stage = await scene(async ({ prompt, turn }) => {
      if (prompt === "lead") return turn === 0 ? { calls: [task("look")] } : "The answer.";
      await seen.opened;
      return "found it";
    });
    const { shows, screen, exitCode } = terminal(context, stage, "run lead");
    await shows(/0\/1 ended · 1 running.*└─ . #1 look +thinking/s);
    seen.open();
    expect(await exitCode()).toBe(0);
    expect(screen()).toMatch(/└─ ✓ #1 look +found it.*The answer\./s);
    expect(screen()).not.toContain("thinking");
  });

  test("NO_COLOR takes the colour away, and a dumb terminal gets plain lines", async (context) => {
    const script = delegating({ name: "Glob", input: { pattern: "*" } });
    const plain = terminal(context, await scene(script), "run lead", { env: { NO_COLOR: "1" } });
    const dumb = terminal(context, await scene(script), "run lead", { env: { TERM: "dumb" } });
    expect([await plain.exitCode(), await dumb.exitCode()]).toEqual([0, 0]);
    expect(plain.screen("-e") + dumb.screen("-e")).not.toMatch(CONTROLS);
    expect(dumb.screen()).toContain("root: Glob *");
  });

  test("after a resume the parent's row has what it spent before", async (context) => {
    const stage = await scene(({ turn }) => (turn === 0 ? "first" : { fault: "hang" }));
    await stage.command(["run", "lead"]);
    await terminal(context, stage, "resume last more --no-conversation").shows(
      /root +thinking +[\d.]+s +[\d.k]+ +\$0\.\d+/,
    );
  });

  test("a run with no prompt is refused, not left waiting", async (context) => {
    const { screen, exitCode } = terminal(context, await scene(() => "unused"), "run");
    expect(await exitCode()).toBe(2);
    expect(screen()).toContain("Give a prompt");
  });
});

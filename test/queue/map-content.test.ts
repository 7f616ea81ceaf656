import { call } from "brood/testing";
import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { commitAll, read } from "../support/repository.js";
import { scene } from "../support/scene.js";
import { describeQueue, workerOf } from "./fleet.js";

describeQueue("redis", "a map of records", (server) => {
  it("has its files read, its checks filled in and its reports reduced on a worker", async () => {
    fullOnly();
    const answer = "A long answer. ".repeat(50).trim();
    const stage = await scene(
      ({ item, turn, text }) => {
        if (item === undefined) return answer;
        const content = /<content>\n1\t(.*)/.exec(text)?.[1]?.toUpperCase();
        return turn === 0 ? { calls: [call("Write", { file_path: "a b.txt", content })] } : "Changed it.";
      },
      { files: { "a b.txt": "quiet" } },
    );
    commitAll(stage.cwd);
    await workerOf(stage, server().url);
    const { result } = await stage.map({
      prompt: "Shout {content}",
      items: [{ file: "a b.txt", word: "QUIET" }],
      verify: "grep {item.word} {item.file}",
      reduce: "Sum up",
      summaryTokens: 20,
      permissionMode: "acceptEdits",
      queue: server().url,
    }).result;
    expect([result, read(stage.cwd, "a b.txt")]).toEqual([answer, "QUIET"]);
  });
});

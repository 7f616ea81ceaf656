import { call, type ScriptedRequest } from "brood/testing";
import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { commitAll, write } from "../support/repository.js";
import { scene } from "../support/scene.js";
import { describeQueue, workerOf } from "./fleet.js";

function reader({ item, turn, text, results }: ScriptedRequest) {
  const file_path = `${/Working folder: (.*)/.exec(text)?.[1]}/${item}`;
  return turn === 0 ? { calls: [call("Read", { file_path })] } : `Saw ${results[0]?.text}.`;
}

describeQueue("redis", "--reuse", (server) => {
  it.each(["plan", "acceptEdits"] as const)(
    "takes the reports of children that ran on a worker, in %s mode",
    async (permissionMode) => {
      fullOnly();
      const stage = await scene(reader, { files: { a: "1", b: "2" } });
      commitAll(stage.cwd);
      await workerOf(stage, server().url);
      const job = { items: ["a", "b"], queue: server().url, permissionMode };
      const first = await stage.map(job).result;
      write(stage.cwd, { b: "3" });
      const { agents } = await stage.map({ ...job, reuse: "last" }).result;
      expect(agents.slice(1)).toMatchObject([
        { status: "completed", summary: "Saw 1\t1.", reused_from: first.session_id },
        {
          status: "completed",
          summary: "Saw 1\t3.",
          why_not_reused: expect.stringMatching(/^Read .*gives another result/),
        },
      ]);
      expect(stage.server.requests).toHaveLength(6);
    },
  );
});

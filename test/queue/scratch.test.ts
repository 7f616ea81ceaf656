import { resume } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { read } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { task } from "../support/scene.js";
import { reportedScratch, scratchOf } from "../support/scratch.js";
import { describeQueue, workerOf } from "./fleet.js";

const writing = (name: string) => (request: ScriptedRequest) => ({
  calls: [call("Write", { file_path: `${scratchOf(request)}/${name}`, content: `this is ${name}` })],
});
const reading = (path: string) => ({ calls: [call("Read", { file_path: path })] });

describeQueue("redis", "a scratch folder", (server) => {
  it("is read by a parent here or on a worker, and by a child that is pointed to it", async () => {
    const readReported = (name: string) => (request: ScriptedRequest) => reading(`${reportedScratch(request)}/${name}`);
    const stage = await repositoryScene({
      lead: [
        writing("plan"),
        (request) => ({ calls: [task(`See ${scratchOf(request)}/plan for {item}`, { items: ["boss"] })] }),
        readReported("of/boss"),
      ],
      boss: [
        ({ prompt }) => reading(prompt.split(" ")[1] as string),
        writing("of/boss"),
        { calls: [task("helper", { subagent_type: "explore" })] },
        readReported("found"),
      ],
      helper: [writing("found")],
    });
    await workerOf(stage, server().url);
    const { result, agents, permission_denials } = await stage.run({ queue: server().url }).result;
    expect([result, permission_denials]).toEqual([expect.stringContaining("this is of/boss"), []]);
    expect(stage.requestsOf("boss")[1]?.results[0]?.text).toContain("this is plan");
    expect(agents[1]?.summary).toContain("this is found");
    expect(read(agents[2]?.scratch_path as string, "found")).toBe("this is found");
  });

  it("moves with its agent, under the path that the agent knows", async () => {
    fullOnly();
    const stage = await repositoryScene({
      a: [
        writing("kept"),
        writing("gone"),
        (request) => shell(`rm ${scratchOf(request)}/gone`),
        shell("node -e 0"),
        (request) => shell(`cat ${scratchOf(request)}/kept; ls ${scratchOf(request)}`),
      ],
    });
    const options = { queue: server().url, onAsk: "pause" } as const;
    const first = await workerOf(stage, options.queue, { allow: ["Bash"] });
    expect((await stage.map({ items: ["a"], ...options }).result).cause).toBe("approval");
    await stage.command(["approve", "last", "all"]);
    await first.drain();
    await workerOf(stage, options.queue, { allow: ["Bash"] });
    const { agents, questions } = await resume("last", { ...stage.options, ...options }).result;
    expect(questions).toEqual([]);
    expect(agents[1]?.summary.trim()).toBe("Done.\nthis is keptkept");
  });
});

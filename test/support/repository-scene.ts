import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { commitAll } from "./repository.js";
import { scene } from "./scene.js";

type Turn = ScriptedReply | ((request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>);

export const shell = (command: string) => ({ calls: [call("Bash", { command })] });

export const folderOf = ({ text }: ScriptedRequest) => /Working folder: (.*)/.exec(text)?.[1] as string;

/** A turn that is played once `moment` has come. */
export const after = (moment: () => Promise<unknown>, reply: ScriptedReply) => () => moment().then(() => reply);

/**
 * A scene in a git repository. `parts` holds the turns of each agent, by its item or brief. When they run out, the agent
 * ends with what its last calls returned.
 */
export async function repositoryScene(parts: Record<string, Turn[]>, files: Record<string, string> = {}) {
  const stage = await scene(
    (request) => {
      const turn = parts[request.item ?? request.prompt]?.[request.turn];
      if (turn === undefined) return ["Done.", ...request.results.map(({ text }) => text)].join("\n");
      return typeof turn === "function" ? turn(request) : turn;
    },
    { files },
  );
  commitAll(stage.cwd);
  const isolated = { isolation: "worktree" as const, allow: ["Bash"], permissionMode: "acceptEdits" as const };
  return {
    ...stage,
    /** A map over every part, with isolation and the shell. */
    mapParts: (more: Parameters<typeof stage.map>[0] = {}) =>
      stage.map({ items: Object.keys(parts), ...isolated, ...more }),
    runLead: (more: Parameters<typeof stage.run>[0] = {}) => stage.run({ ...isolated, ...more }),
  };
}

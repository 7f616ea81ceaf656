import type { ScriptedRequest } from "brood/testing";

/** The scratch folder that the agent's first message names. */
export const scratchOf = ({ text }: ScriptedRequest) => /^Scratch folder.*: (.*)$/m.exec(text)?.[1] as string;

/** The one that the first report among its results names. */
export const reportedScratch = ({ results }: ScriptedRequest) =>
  /scratch_files_in="(.*?)"/.exec(results[0]?.text ?? "")?.[1] as string;

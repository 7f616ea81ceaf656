// The job of the chaos run, and a model that does it. No edit is safe to repeat, so one that is doubled or lost shows.
import { call, type ScriptedRequest } from "brood/testing";
import { task } from "../support/scene.js";

type Call = ReturnType<typeof call>;

interface Step {
  call: Call;
  /** The line that it adds to a file. */
  adds?: { file: string; line: string };
}

/** Its children have a line each here, far enough apart to merge. */
const BOARD = "board.txt";
/** Its children all write at the end, and so conflict. */
const LOG = "log.txt";
const DROP_MARKERS = `grep -vE '^(<{7}|={7}|>{7})' ${LOG} > resolved && mv resolved ${LOG}`;

const write = (file: string, line: string): Step => ({
  call: call("Write", { file_path: file, content: `${line}\n` }),
  adds: { file, line },
});
const insert = (file: string, line: string, above: string): Step => ({
  call: call("Edit", { file_path: file, old_string: above, new_string: `${line}\n${above}` }),
  adds: { file, line },
});
const append = (file: string, line: string, andThen = ""): Step => ({
  call: call("Bash", { command: `echo '${line}' >> ${file}${andThen}` }),
  adds: { file, line },
});

function stepsOf(name: string, number: number): Step[] {
  const own = `src/${name}.txt`;
  return [
    insert(own, `${name} edited`, "[top]"),
    append(own, `${name} appended`, "; sleep 300 >/dev/null 2>&1 &"),
    write(`new/${name}.txt`, `${name} wrote`),
    ...(number % 4 === 1 ? [insert(BOARD, `${name} signed`, `[${name}]`)] : []),
    ...(number % 8 === 2 ? [append(LOG, `${name} logged`)] : []),
  ];
}

export const nameOf = ({ prompt, item }: ScriptedRequest) => item ?? prompt;

export class ChaosJob {
  readonly items: string[] = [];
  readonly files: Record<string, string> = { [BOARD]: "", [LOG]: "[log]\n" };
  /** Calls that failed for another reason than an interruption. */
  readonly failures: string[] = [];
  readonly counts = { interrupted: 0, conflicts: 0 };
  readonly #steps = new Map<string, Step[]>();
  readonly #reached = new Set<string>();

  /** One child in eight is another's helper. */
  constructor(children: number) {
    for (let number = 0; number < children; number++) {
      const name = `child${number}`;
      this.#steps.set(name, stepsOf(name, number));
      this.files[`src/${name}.txt`] = "[top]\n";
      this.files[BOARD] += `[${name}]\n[gap]\n[gap]\n`;
      if (number % 8 === 5) this.#steps.get(`child${number - 1}`)?.splice(2, 0, { call: task(name) });
      else this.items.push(name);
    }
  }

  /** As many as it takes with no fault and no conflict. */
  get turns(): number {
    return [...this.#steps.values()].reduce((sum, steps) => sum + steps.length + 1, 0);
  }

  /** From 0 to 1. */
  get progress(): number {
    return this.#reached.size / this.turns;
  }

  /** The lines of each file when all is done, sorted. */
  get expected(): Record<string, string[]> {
    const files = { ...this.files };
    for (const { adds } of [...this.#steps.values()].flat())
      if (adds) files[adds.file] = `${files[adds.file] ?? ""}${adds.line}\n`;
    return Object.fromEntries(Object.entries(files).map(([file, text]) => [file, text.split("\n").sort()]));
  }

  /** Whether the request answers the step that leaves a process in the background. */
  hasJustLeftProcess({ body, results }: ScriptedRequest): boolean {
    return results[0]?.isError === false && JSON.stringify(body.messages.at(-2)).includes("sleep 300");
  }

  /** Like a model, it knows only the conversation: its last reply says where it was. */
  reply(request: ScriptedRequest): { text: string; calls?: Call[] } {
    const name = nameOf(request);
    const steps = this.#steps.get(name) ?? [];
    const lastReply = JSON.stringify(request.body.messages.findLast(({ role }) => role === "assistant")) ?? "";
    const [, act, place = -1] = /(Doing|Checking|Resolving|Ended) (\d+)/.exec(lastReply) ?? [];
    const at = Number(place);
    const [result] = request.results;
    const adds = steps[at]?.adds;
    const wasInterrupted = result?.isError === true && result.text.includes("was interrupted");
    const play = (next: number) => {
      const step = steps[next];
      this.#reached.add(`${name} ${next}`);
      return step ? { text: `Doing ${next}`, calls: [step.call] } : { text: `Ended ${next}` };
    };
    const resolve = { text: `Resolving ${at}`, calls: [call("Bash", { command: DROP_MARKERS })] };

    if (wasInterrupted) this.counts.interrupted++;
    else if (result?.isError && act !== "Checking") this.failures.push(`${name}: ${result.text}`);
    if (act === "Ended") this.counts.conflicts++;
    if (act === "Ended" || (act === "Resolving" && wasInterrupted)) return resolve;
    if (act === "Resolving") return play(at);
    if (adds && wasInterrupted) return { text: `Checking ${at}`, calls: [call("Read", { file_path: adds.file })] };
    return play(act === "Checking" && adds && !result?.text.includes(adds.line) ? at : at + 1);
  }
}

import { UsageError } from "../../base/errors.js";
import { defined } from "../../base/records.js";
import { plural } from "../../base/text.js";
import { withAttached } from "../../config/names.js";
import type { CommonOptions, RunEvent, RunResult } from "../../index.js";
import { attach, filesNamedIn } from "../../orchestrator/setup/attachments.js";
import { checkModels, type EffectiveSettings, effectiveSettings, planFor } from "../../orchestrator/setup/inspect.js";
import type { NamedCommand } from "../../orchestrator/setup/named-commands.js";
import type { Plan } from "../../orchestrator/setup/plan.js";
import { policyOf } from "../../orchestrator/setup/session.js";
import { LIMIT_NAMES } from "../../runs/limits.js";
import { countByStatus } from "../../runs/names.js";
import { findRun, resolveHome } from "../../runs/stored-runs.js";
import { replayRun } from "../../transcript/run-journal.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import type { RunState } from "../../transcript/run-state.js";
import { raisedBudget } from "../ending/next-steps.js";
import { treeLines } from "../progress/frame.js";
import { Notices } from "../progress/notices.js";
import { questionLines } from "../questions/listing.js";
import { fellShort } from "../terminal/format.js";
import type { Line } from "../terminal/text.js";
import { Link } from "./link.js";
import { Narrator } from "./narrator.js";
import { Progress } from "./progress.js";
import { toned } from "./rows.js";
import type { Stage } from "./stage.js";

/** A round of more children than this leaves only its counts in the scrollback. */
const MAX_ROWS_KEPT = 12;
const QUESTIONS_LISTED = 3;
/** A parent whose turn was interrupted reads its mail only when more comes. */
const READ_ON = "I interrupted you so that you read my last message now.";

export interface Beginning {
  options: CommonOptions & { name?: string };
  settings: EffectiveSettings;
  /** The user's own, which go to the run as messages. */
  commands: NamedCommand[];
  /** The run that the user returns to. */
  earlier?: RunResult;
}

/** What passes between the user and the run, as the scrollback tells it. */
export class Dialogue {
  readonly link: Link;
  readonly narrator: Narrator;
  readonly settings: EffectiveSettings;
  readonly commands: NamedCommand[];
  /** Sent, and not yet read by the parent. */
  readonly waiting: string[] = [];
  /** What the user has done apart from the parent, which reads it with the next message. */
  readonly notes: string[] = [];
  readonly home: string;
  progress: Progress;
  /** How the last job ended. */
  result: RunResult | undefined;
  readonly #stage: Stage;
  #notices: Notices;
  /** How many of those that wait are in the parent's mail. */
  #delivered = 0;
  #hasOpened = false;
  #isLeaving = false;
  #isReleasing = false;
  #onTurnEnd: (() => void) | undefined;

  constructor(stage: Stage, { options, settings, commands, earlier }: Beginning, onFault: (error: unknown) => void) {
    this.#stage = stage;
    this.settings = { ...settings };
    this.commands = commands;
    this.home = resolveHome(options.home);
    this.result = earlier;
    this.narrator = new Narrator(stage);
    this.progress = new Progress(earlier);
    this.#notices = new Notices(this.progress.board, this.settings);
    this.link = new Link(options, earlier?.session_id, {
      onEvent: (event) => this.#follow(event),
      onResult: (result) => this.#rest(result),
      onFault,
    });
  }

  get isInTurn(): boolean {
    return this.link.job !== undefined && this.progress.isInTurn;
  }

  get hasChildrenAtWork(): boolean {
    return this.link.job !== undefined && this.progress.hasChildrenAtWork;
  }

  plan(): Promise<Plan> {
    return planFor(this.link.options, this.link.runId);
  }

  storedState(): RunState | undefined {
    const { runId } = this.link;
    return runId === undefined ? undefined : replayRun(findRun(runId, { home: this.home }), () => undefined);
  }

  /** The options that the next job would be given, with those that the run has saved. */
  async givenOptions(): Promise<CommonOptions> {
    const { options } = this.link;
    // What is saved lacks the queue's password.
    return { ...options, ...(await this.plan()).asked, ...defined({ queue: options.queue }) };
  }

  /** Lets go of the run, for what cannot be done while it is held. The next message takes it up again. */
  async release(): Promise<void> {
    if (this.isInTurn || this.hasChildrenAtWork)
      throw new UsageError("Agents are at work. Wait for them, or stop them with Escape and /stop.");
    this.#isReleasing = true;
    await this.link.stop();
    this.#isReleasing = false;
  }

  /** Changes settings from the next message on. Those that the run would refuse are refused now. */
  async change(changes: CommonOptions): Promise<void> {
    const { link } = this;
    const options = { ...link.options, ...changes };
    policyOf(await planFor(options, link.runId));
    await checkModels(options, link.runId);
    await this.release();
    link.prefer(changes);
    Object.assign(this.settings, await effectiveSettings(options, link.runId), { onAsk: this.settings.onAsk });
  }

  /** Resolves once the run has the message, and rejects if it is refused. */
  async say(text: string): Promise<void> {
    const mustWait = this.isInTurn || this.waiting.length > 0;
    if (!mustWait) this.narrator.user(text);
    else this.waiting.push(text);
    try {
      const notes = [...this.notes];
      await this.link.send(withAttached(text, [...notes, ...(await this.#filesFor(text))]));
      this.notes.splice(0, notes.length);
      if (mustWait) this.#delivered++;
    } catch (error) {
      if (mustWait) this.waiting.splice(this.waiting.lastIndexOf(text), 1);
      throw error;
    }
  }

  /** Ends the parent's turn. If `readsOn`, it then takes up the messages that wait. */
  async interrupt(readsOn: boolean): Promise<void> {
    if (!this.isInTurn) return;
    const turnEnd = new Promise<void>((resolve) => {
      this.#onTurnEnd = resolve;
    });
    await this.link.job?.interruptTurn();
    await turnEnd;
    if (readsOn && this.waiting.length > 0 && !this.#isLeaving) await this.link.send(READ_ON);
  }

  async close(): Promise<void> {
    this.#isLeaving = true;
    await this.link.close();
  }

  async #filesFor(message: string): Promise<string[]> {
    const files = filesNamedIn(message, this.settings.cwd);
    if (files.size === 0) return [];
    const attachments = await attach(files, await this.plan());
    this.narrator.steps(
      attachments.map((each) =>
        "text" in each
          ? toned(`Attached ${each.name}`, "dim")
          : toned(`${each.name} is not attached. ${each.problem}`, "warn"),
      ),
    );
    return attachments.flatMap((each) =>
      "text" in each ? `<file path=${JSON.stringify(each.name)}>\n${each.text}\n</file>` : [],
    );
  }

  #follow(event: RunEvent): void {
    const { progress, narrator } = this;
    const now = performance.now();
    const hadWork = progress.hasChildrenAtWork;
    progress.apply(event, now);
    if (event.type === "limits")
      for (const name of LIMIT_NAMES) Object.assign(this.settings, { [name]: event.limits[name] });
    if ("agentId" in event && event.agentId === ROOT_ID) this.#followParent(event);
    const notices = this.#notices.about(event, now);
    if (event.type !== "run_start") narrator.steps(notices);
    else narrator.tell(...(this.#hasOpened ? notices.slice(0, 1) : notices));
    this.#hasOpened = true;
    if (hadWork && !progress.hasChildrenAtWork) narrator.steps(this.#roundLines(now));
    this.#stage.refresh();
  }

  #followParent(event: RunEvent): void {
    const { narrator } = this;
    // The parent reads its mail before each request.
    if (event.type === "request_start") {
      for (const text of this.waiting.splice(0, this.#delivered)) narrator.user(text);
      this.#delivered = 0;
    }
    narrator.follow(event);
    if (event.type !== "agent_end") return;
    const { status, error } = event;
    const wasAskedFor = status === "cancelled" && this.#onTurnEnd !== undefined;
    if (wasAskedFor) narrator.steps([toned("Interrupted.", "warn")]);
    else if (fellShort(status)) narrator.tell(toned(`The parent ended as ${status}. ${error ?? ""}`, "bad"));
    this.#onTurnEnd?.();
    this.#onTurnEnd = undefined;
  }

  #roundLines(now: number): Line[] {
    const { round } = this.progress;
    const { children } = round;
    if (children.length > MAX_ROWS_KEPT)
      return [`${plural(children.length, "child", "children")}: ${countByStatus(children)}. /agents lists them.`];
    return treeLines(round, { ...this.#stage.size, rows: MAX_ROWS_KEPT + 1 }, now).slice(1);
  }

  #rest(result: RunResult): void {
    this.result = result;
    this.progress = new Progress(result);
    this.#notices = new Notices(this.progress.board, this.settings);
    if (this.#isLeaving || this.#isReleasing) return;
    const raised = raisedBudget(result, { settings: this.settings }).replace(" --", "");
    this.narrator.tell(
      [{ text: result.status === "paused" ? "Paused. " : "Stopped. ", tone: "warn" }, result.errors?.join(" ") ?? ""],
      ...questionLines(result, QUESTIONS_LISTED),
      raised
        ? `Nothing is lost. To go on, raise the cap, as in: /limits ${raised}`
        : "Nothing is lost. It goes on with your next message, or a change of /limits.",
    );
  }
}

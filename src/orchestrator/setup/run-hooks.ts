import { UsageError } from "../../base/errors.js";
import { commandLine } from "../../config/hooks.js";
import { scriptsNamedBy } from "../../config/trust/scripts.js";
import { fromHooks } from "../../loop/hooks.js";
import type { Policy } from "../../policy/access.js";
import type { HookEntry } from "../../policy/hooks/config.js";
import { asksModel, type CommandHandler } from "../../policy/hooks/handlers.js";
import { compileMatcher, namesOfTool } from "../../policy/hooks/matcher.js";
import type { HookEvent, HookEventInput, HookInput } from "../../policy/hooks/protocol.js";
import { type HookOutcome, HookRunner, type HookRunnerOptions } from "../../policy/hooks/runner.js";
import { matchesRule } from "../../policy/judge.js";
import { knownSecrets } from "../../policy/known-secrets.js";
import { Mask } from "../../policy/mask.js";
import { BUILTIN_TOOLS } from "../../tools/builtin.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { writeClaudeTranscript } from "../../transcript/claude-transcript.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { RunState } from "../../transcript/run-state.js";
import type { Lifetime } from "./lifetime.js";

type Caller = Pick<Lifetime, "signal" | "warn">;

interface RunPlace {
  dir: string;
  state: RunState;
}

/** Hooks run outside the sandbox and above the rules, so an agent must not be able to change what they do. */
function scriptGuard(
  entries: readonly HookEntry[],
  projectDir: string,
  cwd: string,
): NonNullable<HookRunnerOptions["vet"]> {
  const scriptsOf = ({ command, args = [] }: CommandHandler, folder: string): Record<string, string> =>
    scriptsNamedBy([commandLine(command, args)], [projectDir, folder], true);
  const atStart = new Set(
    entries.flatMap(({ handler }) => (handler.type === "command" ? Object.values(scriptsOf(handler, cwd)) : [])),
  );
  return (handler, folder) => {
    const changed = Object.entries(scriptsOf(handler, folder)).find(([, hash]) => !atStart.has(hash));
    if (changed) throw new Error(`its script ${changed[0]} has changed since the run started, so it was not run`);
  };
}

/** Those that it or an agent above it has loaded, since delegating is no way round a skill's guards. */
function skillsAround(node: AgentNode | undefined): string[] {
  return node ? [...(node.skills?.keys() ?? []), ...skillsAround(node.parent)] : [];
}

function eventOf({ event, agentType }: HookEntry): HookEvent {
  return agentType && event === "Stop" ? "SubagentStop" : event;
}

/** For each stop event, the field that names the transcript of the agent that stops. */
const OWN_TRANSCRIPT: Partial<Record<HookEvent, string>> = {
  Stop: "transcript_path",
  SubagentStop: "agent_transcript_path",
};

/** The hooks of a run, told of the run and the agent that each event is about. */
export class RunHooks {
  readonly events: Set<HookEvent>;
  /** Whether a model is to judge what the user says. */
  readonly vetsPrompts: boolean;
  readonly #guardedSkills: Set<string | undefined>;
  /** The events at which a command runs. */
  readonly #commandEvents: Set<HookEvent>;
  readonly #policy: Policy;
  readonly #env: Record<string, string>;
  /** The policies of agents in copies, by folder, where a rule's paths mean the copy's. */
  readonly #copies = new Map<string, Policy>();
  readonly #runner: HookRunner;
  readonly #guards: ((name: string) => boolean)[];

  constructor(entries: readonly HookEntry[], policy: Policy, env: Record<string, string>, projectDir: string) {
    this.#policy = policy;
    this.vetsPrompts = entries.some(({ event, handler }) => event === "UserPromptSubmit" && asksModel(handler));
    this.#env = env;
    this.#guardedSkills = new Set(entries.map(({ skill }) => skill));
    this.events = new Set(entries.map(eventOf));
    this.#commandEvents = new Set(entries.filter(({ handler }) => handler.type === "command").map(eventOf));
    this.#guards = entries.filter(({ event }) => event === "PreToolUse").map(({ matcher }) => compileMatcher(matcher));
    this.#runner = new HookRunner(entries, {
      projectDir,
      vet: scriptGuard(entries, projectDir, policy.cwd),
      env,
      matchesRule: (rule, input) => this.#matches(rule, input),
    });
  }

  comeWith(skill: string): boolean {
    return this.#guardedSkills.has(skill);
  }

  /** Whether a PreToolUse hook may have a say on calls of this tool. */
  guards(toolName: string): boolean {
    return this.#guards.some((matches) => namesOfTool(toolName).some(matches));
  }

  async run(
    { dir, state }: RunPlace,
    node: AgentNode,
    policy: Policy,
    input: HookEventInput,
    signal: AbortSignal,
    onlyModels = false,
  ): Promise<HookOutcome> {
    const { cwd } = policy;
    if (policy.copy) this.#copies.set(cwd, policy);
    const child = node.spawn && { agent_id: node.id, agent_type: node.spawn.agentType };
    // As in Claude Code, a child's own transcript has another field when it stops.
    const subject = input.hook_event_name === "SubagentStop" ? state.root : node;
    const common = {
      session_id: state.header.id,
      transcript_path: runPaths.transcript(dir, subject.name),
      cwd,
      permission_mode: this.#policy.mode,
    };
    const field = this.#commandEvents.has(input.hook_event_name) && OWN_TRANSCRIPT[input.hook_event_name];
    const copy = field && { [field]: writeClaudeTranscript(dir, node.name, { sessionId: state.header.id, cwd }) };
    const outcome = await this.#runner.run(
      { ...common, ...child, ...input, ...copy },
      signal,
      skillsAround(node),
      onlyModels,
    );
    if (outcome.blocked === undefined) return outcome;
    // An objection is often the output of a test or a linter, which may have printed a secret.
    const mask = new Mask(knownSecrets(policy, this.#env));
    return { ...outcome, blocked: mask.apply(Buffer.from(outcome.blocked)).toString() };
  }

  /** Runs the hooks for the start of a session and for its prompt. Gives what they add. */
  async greet(
    place: RunPlace,
    source: "startup" | "resume" | "fork",
    prompt: string | undefined,
    caller: Caller,
  ): Promise<string> {
    const opening = await this.#ofParent(place, { hook_event_name: "SessionStart", source }, caller);
    return [opening, prompt !== undefined && (await this.submit(place, prompt, caller))].filter(Boolean).join("\n");
  }

  /** Runs the hooks for something that the user says to the parent, which may refuse it. Gives what they add. */
  submit(place: RunPlace, prompt: string, caller: Caller): Promise<string> {
    return this.#ofParent(place, { hook_event_name: "UserPromptSubmit", prompt }, caller);
  }

  async #ofParent(place: RunPlace, input: HookEventInput, { signal, warn }: Caller): Promise<string> {
    if (!this.events.has(input.hook_event_name)) return "";
    const outcome = await this.run(place, place.state.root, this.#policy, input, signal);
    for (const warning of outcome.warnings) warn(warning);
    const refusal = outcome.stop ?? outcome.blocked;
    if (refusal !== undefined) throw new UsageError(`A ${input.hook_event_name} hook refused it: ${refusal}`);
    return fromHooks(outcome.context).join("\n");
  }

  close(): Promise<void> {
    return this.#runner.close();
  }

  #matches(rule: string, input: HookInput): Promise<boolean> {
    if (!("tool_name" in input)) return Promise.resolve(false);
    const { tool_name: name, tool_input: given, cwd } = input;
    const access = BUILTIN_TOOLS.get(name)?.access(given, cwd) ?? { kind: "none" };
    return matchesRule(rule, name, access, given, this.#copies.get(cwd) ?? { ...this.#policy, cwd });
  }
}

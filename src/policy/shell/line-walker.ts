import { relative, resolve } from "node:path";
import type { AndOr, Command, For, Pipeline, Redirection, SyntaxNode, TestExpression, While } from "unbash";
import type * as Unbash from "unbash";
import { locate, realPath } from "../paths.js";
import { matchesWildcard } from "../wildcard.js";
import { Doubt, quote } from "./doubt.js";
import { invocationOf, printsWholeLines } from "./invocation.js";
import { type Footprint, Ledger } from "./ledger.js";
import { argumentsFrom } from "./lists.js";
import type { Part, Run } from "./part.js";
import type { Probe } from "./probe.js";
import { describeCommand, IGNORES_INPUT, usageOf } from "./programs.js";
import { type Setting, together, type Usage, type Value } from "./usage.js";
import { assignedValue, describeRedirection, expandWord, replacesInput, type Scope } from "./words.js";

/** One state that the shell may be in. */
type State = Pick<Scope, "folder" | "variables">;

/** The states that the shell may be in after a piece of the line, by how that ended. */
interface Outcome {
  passed: State[];
  failed: State[];
  prints?: Value | undefined;
}

const MAX_STATES = 16;
const MAX_STEPS = 50_000;
const UNKNOWN: Value = { kind: "unknown" };
/** Names that mean nothing to bash, and that no program reads from its environment. */
const OWN_VARIABLE = /^((?!npm_|.*proxy)[a-z]\w*|[A-Z]|FILES?|DIR|NAME|COUNT|SRC|OUT|OLD|NEW|ROOT|PATTERN)$/;

function either(states: readonly State[]): Outcome {
  return { passed: [...states], failed: [...states] };
}

function after(...outcomes: Outcome[]): State[] {
  return distinct(outcomes.flatMap(({ passed, failed }) => [...passed, ...failed]));
}

/** States in one folder become one, which knows the variables that they agree on. */
function distinct(states: readonly State[]): State[] {
  const byFolder = new Map<string, State>();
  for (const state of states) {
    const other = byFolder.get(state.folder)?.variables ?? state.variables;
    const shared = [...state.variables].filter(([name]) => other.has(name));
    const variables = new Map(shared.map(([name, value]) => [name, other.get(name) === value ? value : UNKNOWN]));
    byFolder.set(state.folder, { folder: state.folder, variables });
  }
  if (byFolder.size > MAX_STATES) throw new Doubt("it changes folder too often to follow");
  return [...byFolder.values()];
}

function divertsOutput({ redirects }: { redirects: readonly Redirection[] }): boolean {
  return redirects.some(
    (each) =>
      each.type === "Redirect" &&
      each.operator.includes(">") &&
      each.target?.text !== (each.operator === ">&" ? "1" : "/dev/null"),
  );
}

function withVariable({ folder, variables }: State, name: string, value: Value): State {
  if (!OWN_VARIABLE.test(name)) throw new Doubt(`it sets ${quote(name)}, which may change what commands do`);
  return { folder, variables: new Map(variables).set(name, value) };
}

/** Gathers the effects of a parsed line, by following it through each state that the shell might be in. */
export class LineWalker {
  /** The effects of what joins the parts: redirections and other syntax. No rule for a part covers them. */
  readonly frame: Footprint = { reads: [], writes: [], doubts: [] };
  readonly foldersOf = new Map<SyntaxNode, string[]>();
  readonly #parts = new Map<Command, Part | undefined>();
  readonly #printed = new Map<SyntaxNode | undefined, Value>();
  readonly #ledger: Ledger;
  readonly #parser: typeof Unbash;
  readonly #probe: Probe;
  /** The loops that the walk is in, innermost last. */
  readonly #loops: { folder: string; readsList: boolean }[];
  #steps = 0;
  /** What is being walked prints to a pipe, a file or a substitution. */
  #isDiverted = false;

  constructor(parser: typeof Unbash, probe: Probe, outer?: LineWalker) {
    this.#parser = parser;
    this.#ledger = outer ? outer.#ledger : new Ledger();
    this.#loops = outer ? outer.#loops : [];
    this.#probe = probe;
  }

  get parts(): Part[] {
    return [...this.#parts.values()].filter((part) => part !== undefined);
  }

  /** `input` is what is piped into the node. */
  walk(node: SyntaxNode, states: readonly State[], input?: Value): Outcome {
    if (++this.#steps > MAX_STEPS) throw new Doubt("it has too many steps to follow");
    const [state] = states;
    if (!state || states.length > 1) {
      const outcomes = states.map((each) => this.walk(node, [each], input));
      return {
        passed: distinct(outcomes.flatMap(({ passed }) => passed)),
        failed: distinct(outcomes.flatMap(({ failed }) => failed)),
      };
    }
    switch (node.type) {
      case "Command":
        return this.#walkCommand(node, state, input);
      case "AndOr":
        return this.#walkChain(node, state);
      case "Pipeline":
        return this.#walkPipeline(node, state);
      case "Statement":
        return node.background ? this.#walkBackground(node.command, state) : this.walk(node.command, states);
      case "Redirected": {
        const fed = this.#redirect(node, state) ?? input;
        return either([
          state,
          ...after(this.#diverting(divertsOutput(node), () => this.walk(node.command, states, fed))),
        ]);
      }
      case "Subshell":
        this.walk(node.body, states);
        return either(states);
      case "Script":
      case "CompoundList":
        return node.commands.reduce((last, next, index) => {
          const outcome = this.walk(next, after(last));
          return index === 0 ? outcome : { ...outcome, prints: undefined };
        }, either(states));
      case "BraceGroup":
        return { ...this.walk(node.body, states), prints: undefined };
      case "For":
        return this.#walkFor(node, state);
      case "While":
        return this.#walkWhile(node, state, input);
      case "TestCommand":
        this.#walkSubstitutions(node, state);
        this.#ledger.attempt(this.frame, () => this.#test(node.expression, state));
        return either(states);
      case "If":
      case "Elif":
        return this.#walkBranches(node, states);
      default:
        this.frame.doubts.push("it uses shell syntax that is not checked");
        return this.#walkBranches(node, states);
    }
  }

  /** Any of the node's children may run, or not. */
  #walkBranches(node: SyntaxNode, states: readonly State[]): Outcome {
    let current = [...states];
    this.#parser.forEachChild(node, (child) => {
      const isCode = /^(Script|CompoundList|Elif|CaseItem|BraceGroup|Subshell|Command|Redirected)$/.test(child.type);
      if (isCode) current = after(either(current), this.walk(child, current));
      else for (const state of current) this.#walkSubstitutions(child, state);
    });
    return either(current);
  }

  #walkChain({ commands, operators }: AndOr, state: State): Outcome {
    let { passed, failed }: Outcome = { passed: [state], failed: [] };
    commands.forEach((command, index) => {
      const afterFailure = operators[index - 1] === "||";
      const [starts, skipping] = afterFailure ? [failed, passed] : [passed, failed];
      // What cannot be reached is still judged, as if it followed.
      const outcome = this.walk(command, starts.length > 0 ? starts : skipping);
      passed = distinct([...outcome.passed, ...(afterFailure ? skipping : [])]);
      failed = distinct([...outcome.failed, ...(afterFailure ? [] : skipping)]);
    });
    return { passed, failed };
  }

  #walkPipeline({ commands, operators }: Pipeline, state: State): Outcome {
    const [first] = commands;
    if (first && commands.length === 1) return either(after(this.walk(first, [state])));
    const { reshaped } = this.#ledger;
    let prints: Value | undefined;
    commands.forEach((command, index) => {
      const input = operators[index - 1] === "|&" ? UNKNOWN : prints;
      const isAltered = commands.slice(index + 1).some((later) => !this.#passesLinesOn(later));
      prints = this.#diverting(isAltered, () => this.walk(command, [state], input)).prints ?? UNKNOWN;
    });
    if (this.#ledger.reshaped !== reshaped) this.frame.doubts.push("it moves a folder while other commands run");
    return { ...either([state]), prints };
  }

  #passesLinesOn(node: SyntaxNode): boolean {
    const invocation = node.type === "Command" && !divertsOutput(node) ? this.#partOf(node)?.invocation : undefined;
    return invocation !== undefined && printsWholeLines(invocation);
  }

  #diverting(diverts: boolean, walk: () => Outcome): Outcome {
    const before = this.#isDiverted;
    this.#isDiverted ||= diverts;
    const outcome = walk();
    this.#isDiverted = before;
    return outcome;
  }

  #partOf(node: Command): Part | undefined {
    if (!this.#parts.has(node)) {
      const invocation = this.#ledger.attempt(this.frame, () => invocationOf(node));
      this.#parts.set(node, invocation && { node, invocation, runs: [], reads: [], writes: [], doubts: [] });
    }
    return this.#parts.get(node);
  }

  #walkBackground(node: SyntaxNode, state: State): Outcome {
    const start = this.parts.length;
    this.walk(node, [state]);
    const started = this.parts.length > start ? this.parts.slice(start) : [this.frame];
    for (const { doubts } of started) doubts.push("it leaves a command in the background");
    return either([state]);
  }

  #walkFor(loop: For, state: State): Outcome {
    for (const word of loop.wordlist ?? []) this.#walkSubstitutions(word, state);
    const values = this.#ledger.attempt(this.frame, () => {
      if (!loop.wordlist) throw new Doubt("its loop has no list");
      const fresh = this.#ledger.written.map((path) => relative(state.folder, path));
      return loop.wordlist.flatMap((word) => {
        const args = expandWord(word, this.#scope(state));
        this.#ledger.record(
          this.frame,
          { reads: args.flatMap(({ text, globbed }) => (globbed ? { path: text, reach: "path" } : [])) },
          state.folder,
        );
        const matching = word.value.includes("*")
          ? fresh.filter((path) => matchesWildcard(path, word.value.replace(/^\.\//, "")))
          : [];
        return [...args.map(({ text }) => text), ...matching];
      });
    });
    return this.#walkLoop(loop.body, state, loop.name.text, values, false);
  }

  #walkWhile(loop: While, state: State, input: Value | undefined): Outcome {
    const [first, ...others] = loop.clause.commands;
    const clause = loop.kind === "while" && others.length === 0 && !first?.background ? first?.command : undefined;
    const words = clause?.type === "Command" ? [...clause.prefix, clause.name, ...clause.suffix] : [];
    const text = words.map((word) => (word && "text" in word ? word.text : "?")).join(" ");
    const name = /^(?:IFS= )?read (?:-r )?(?:-d '' )?(\w+)$/.exec(text)?.[1];
    if (name === undefined) {
      this.frame.doubts.push("it uses a loop whose end is not known");
      return this.#walkBranches(loop, [state]);
    }
    const names =
      input?.kind === "names"
        ? this.#ledger.attempt(this.frame, () => argumentsFrom(input.names(), "lines"))
        : undefined;
    return this.#walkLoop(
      loop.body,
      state,
      name,
      names?.map((each) => each.text),
      names !== undefined,
    );
  }

  /** The values may come in any order, or not at all, so each round starts from the same state. */
  #walkLoop(body: SyntaxNode, state: State, name: string, values: string[] | undefined, readsList: boolean): Outcome {
    const start = { folder: state.folder, variables: new Map(state.variables) };
    const forget = (node: SyntaxNode): void => {
      const changed = node.type === "Assignment" ? node.name : node.type === "For" ? node.name.text : undefined;
      if (changed !== undefined && start.variables.has(changed)) start.variables.set(changed, UNKNOWN);
      if (node.type === "While") for (const each of start.variables.keys()) start.variables.set(each, UNKNOWN);
      this.#parser.forEachChild(node, forget);
    };
    forget(body);
    start.variables.delete(name);
    this.#loops.push({ folder: state.folder, readsList });
    for (const value of values?.length ? values.map((text): Value => ({ kind: "text", text })) : [UNKNOWN]) {
      const round = this.#ledger.attempt(this.frame, () => withVariable(start, name, value)) ?? start;
      const moves = after(this.walk(body, [round])).some(({ folder }) => folder !== state.folder);
      if (moves) this.frame.doubts.push("its loop changes folder (put the `cd` in brackets)");
    }
    this.#loops.pop();
    return either([start]);
  }

  #walkCommand(command: Command, state: State, piped: Value | undefined): Outcome {
    const { folder } = state;
    const part = this.#partOf(command);
    for (const word of [...command.prefix, command.name, ...command.suffix]) {
      if (word?.type === "Word" || word?.type === "Assignment") this.#walkSubstitutions(word, state);
    }
    const input = this.#redirect(command, state) ?? piped;
    if (!command.name) return either([this.#ledger.attempt(this.frame, () => this.#assign(command, state)) ?? state]);
    if (!part) return either([state]);
    const run: Run = { folder, isShown: !this.#isDiverted && !divertsOutput(command) };
    part.runs.push(run);
    // Without knowing the folder, nothing after it can be judged.
    if (part.invocation.name === "cd")
      return this.#ledger.attempt(this.frame, () => this.#changeFolder(command, part, state)) ?? either([state]);
    if (/^(break|continue)$/.test(part.invocation.text) && this.#loops.at(-1)?.folder === folder)
      return either([state]);

    const setting: Setting = {
      folder,
      input,
      written: this.#ledger.written,
      probe: this.#probe,
      describe: describeCommand,
      follow: (script, values) => this.#follow(script, values, folder),
    };
    this.#ledger.attempt(part, () => {
      run.usage = usageOf(part.invocation, this.#scope(state), setting, (args) => (run.args = args));
      const takesInput =
        !input && !IGNORES_INPUT.has(part.invocation.name) && (run.usage.reads ?? []).every(({ path }) => path === "-");
      if (takesInput && !run.usage.writes?.length && this.#loops.some(({ readsList }) => readsList)) {
        throw new Doubt(`${quote(part.invocation.name)} could take part of the list that the loop reads`);
      }
      this.#ledger.record(part, run.usage, folder);
    });
    // Error messages could hold any text.
    const isDiverted = command.redirects.some(
      ({ operator, descriptor }) =>
        operator.includes(">") &&
        !(operator === ">" && descriptor?.type === "FileDescriptor" && descriptor.value === 2),
    );
    return { ...either([state]), prints: isDiverted ? undefined : run.usage?.prints };
  }

  /** The scan has looked into the script for what a walk cannot see. */
  #follow(script: string, values: readonly string[], folder: string): Usage {
    const inner = new LineWalker(this.#parser, this.#probe, this);
    const variables = new Map(values.map((text, index): [string, Value] => [String(index), { kind: "text", text }]));
    inner.walk(this.#parser.parse(script), [{ folder, variables }]);
    const pieces = [inner.frame, ...inner.parts];
    const [doubt] = pieces.flatMap(({ doubts }) => doubts);
    if (doubt) throw new Doubt(doubt);
    const usages = inner.parts.flatMap(({ runs }) =>
      runs.map(({ usage }): Usage => ({ ...usage, reads: [], writes: [] })),
    );
    return together([...pieces, ...usages]);
  }

  #assign({ prefix }: Command, state: State): State {
    return prefix.reduce((last, item) => {
      if (item.type !== "Assignment") return last;
      if (item.value.type !== "Word" || item.append || item.index) throw new Doubt("it sets a variable");
      return withVariable(last, item.name, assignedValue(item.value, this.#scope(last)));
    }, state);
  }

  /** A command that is not understood has its own doubt, and what it prints is shown only if that is waived. */
  #walkSubstitutions(node: SyntaxNode, state: State): void {
    this.#parser.forEachChild(node, (child) => {
      if (child.type === "Script")
        this.#printed.set(child, this.#diverting(true, () => this.walk(child, [state])).prints ?? UNKNOWN);
      else this.#walkSubstitutions(child, state);
    });
  }

  #changeFolder(command: Command, part: Part, state: State): Outcome {
    const { folder, variables } = state;
    const [target, ...others] = part.invocation.args.flatMap((word) => expandWord(word, this.#scope(state)));
    if (!target?.text || others.length > 0 || target.text.startsWith("-"))
      throw new Doubt("`cd` is not given one plain path");
    // `cd` applies `..` before following links, and falls back on the other order.
    const reached = resolve(folder, target.text);
    if (realPath(reached) !== realPath(locate(folder, target.text))) throw new Doubt("`cd` goes back through a link");
    this.#ledger.record(part, { reads: [{ path: target.text, reach: "path" }] }, folder);
    const isSure =
      command.redirects.length === 0 && !target.globbed && this.#ledger.canEnter(locate(folder, target.text));
    return { passed: [{ folder: reached, variables }], failed: isSure ? [] : [state] };
  }

  /** Gives the input, if the redirections replace it. */
  #redirect(node: SyntaxNode & { redirects: readonly Redirection[] }, state: State): Value | undefined {
    for (const each of [node, ...node.redirects]) {
      this.foldersOf.set(each, [...new Set([...(this.foldersOf.get(each) ?? []), state.folder])]);
    }
    let input: Value | undefined;
    for (const redirection of node.redirects) {
      this.#walkSubstitutions(redirection, state);
      this.#ledger.attempt(this.frame, () => {
        const usage = describeRedirection(redirection, this.#scope(state));
        this.#ledger.record(this.frame, usage, state.folder);
        if (replacesInput(redirection)) input = usage.prints ?? { kind: "unknown", isFile: true };
      });
    }
    return input;
  }

  #test(expression: TestExpression, state: State): void {
    const scope: Scope = { ...this.#scope(state), use: "shown" };
    if (expression.type === "TestUnary" && /^-[Ldefhrswx]$/.test(expression.operator)) {
      const paths = expandWord(expression.operand, this.#scope(state));
      this.#ledger.record(
        this.frame,
        { reads: paths.map(({ text }) => ({ path: text, reach: "path" })) },
        state.folder,
      );
    } else if (expression.type === "TestUnary") expandWord(expression.operand, scope);
    else if (expression.type === "TestBinary")
      for (const word of [expression.left, expression.right]) expandWord(word, scope);
    else if (expression.type === "TestLogical") for (const each of expression.operands) this.#test(each, state);
    else this.#test(expression.type === "TestNot" ? expression.operand : expression.expression, state);
  }

  #scope(state: State): Scope {
    return { ...state, printed: this.#printed };
  }
}

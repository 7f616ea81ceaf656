import type * as Unbash from "unbash";
import type { ParameterExpansionPart, SyntaxNode } from "unbash";
import { messageOf } from "../../base/errors.js";
import { quote } from "./doubt.js";
import { launchOf } from "./launchers.js";
import { isKnown, looseWords } from "./loose-words.js";
import { withoutEscapes } from "./words.js";

const MAX_DEPTH = 12;
const MAX_COMMANDS = 5000;

/** Parsers disagree on what these characters mean. */
const CONTROL_CHARACTER = /[^\P{Cc}\t\n]/u;

/** Bash runs a substitution in an array's index wherever it evaluates one, even from quoted text. */
const CODE_IN_INDEX = /^[^[]*\[.*(\$\(|`)/s;
const EVALUATING_BUILTINS = new Set(
  "[ declare export let local printf read readonly test typeset unset wait".split(" "),
);

/** What one command or redirection of the line runs and opens, with all that it launches. */
export interface ScannedCommand {
  commands: string[][];
  inputs: string[];
  outputs: string[];
}

/**
 * Everything that a line may run, however it is nested or launched, from its text alone. This errs towards seeing too
 * much, so it is for deny and ask rules. The words are those of `looseWords`.
 */
export class Scan {
  readonly sightings = new Map<SyntaxNode, ScannedCommand>();
  /** Why the line may run commands that are not listed, as a clause. */
  blindSpot: string | undefined;
  /** It has an expansion that can set variables, or run what a variable holds. */
  evaluates = false;
  #holdsCode = false;
  #commandCount = 0;
  #current: ScannedCommand = { commands: [], inputs: [], outputs: [] };
  readonly #parser: typeof Unbash;

  constructor(line: string, script: () => SyntaxNode, parser: typeof Unbash) {
    this.#parser = parser;
    if (CONTROL_CHARACTER.test(line)) this.blindSpot = "it holds a control character";
    this.#addScript(script, 0);
    const evaluates = this.evaluates || this.commands.some(([name = ""]) => EVALUATING_BUILTINS.has(name));
    if (evaluates && this.#holdsCode) this.blindSpot ??= "it may evaluate quoted text as code";
  }

  get commands(): string[][] {
    return [...this.sightings.values()].flatMap(({ commands }) => commands);
  }

  #addScript(parse: () => SyntaxNode, depth: number): void {
    try {
      this.#visit(parse(), depth);
    } catch (error) {
      this.blindSpot ??= `it could not be parsed (${error instanceof RangeError ? "it is nested too deeply" : messageOf(error)})`;
    }
  }

  #visit(node: SyntaxNode, depth: number): void {
    if (depth === 0 && (node.type === "Command" || node.type === "Redirect")) {
      this.#current = { commands: [], inputs: [], outputs: [] };
      this.sightings.set(node, this.#current);
    }
    switch (node.type) {
      case "Script":
        if (node.errors?.[0]) this.blindSpot ??= `it could not be parsed (${node.errors[0].message})`;
        break;
      case "Command":
        if (node.name) this.#addCommand([node.name, ...node.args].flatMap(looseWords), depth);
        break;
      case "Redirect": {
        const targets = node.target ? looseWords(node.target) : [];
        const paths = node.operator.endsWith("&") ? targets.filter((target) => !/^(\d+-?|-)$/.test(target)) : targets;
        (node.operator.includes(">") ? this.#current.outputs : this.#current.inputs).push(...paths);
        break;
      }
      case "Word":
      case "Literal":
        this.#holdsCode ||= node.type === "Word" && CODE_IN_INDEX.test(looseWords(node).join(""));
        if (!("parts" in node && node.parts) && /`|\$\(/.test(withoutEscapes(node.text))) this.#miss(node.text);
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        if (!node.script) this.#miss(node.text);
        break;
      case "ParameterExpansion":
        this.evaluates ||= isEvaluating(node);
        if (node.text.endsWith("@P}") || node.operation?.type === "Unknown") this.#miss(node.text);
        break;
      case "ArithmeticExpansion":
        if (!isSurelyArithmetic(node.text.replace(/^\$\(\(|\)\)$/g, ""))) this.#miss(node.text);
        this.evaluates ||= !/^\$[\d\s()+*/%-]+$/.test(node.text);
        break;
      case "Assignment":
        this.evaluates ||= node.index !== undefined;
        if (/^(PS4|BASH_ENV|BASH_CMDS|BASH_ALIASES)$/.test(node.name)) this.#miss(node.text);
        break;
      case "ArithmeticCommand":
        if (!isSurelyArithmetic(node.body)) this.#miss(node.body);
        this.evaluates = true;
        break;
      case "ArithmeticFor":
        this.evaluates = true;
        break;
      case "TestUnary":
      case "TestBinary":
        this.evaluates ||= !/^(-[Ldefhnrswxz]|==?|!=)$/.test(node.operator);
        break;
      default:
    }
    this.#parser.forEachChild(node, (child) => this.#visit(child, depth));
  }

  #addCommand(words: string[], depth: number): void {
    if (depth > MAX_DEPTH || ++this.#commandCount > MAX_COMMANDS) throw new Error("it has too many parts");
    this.#current.commands.push(words);
    // Braces can expand to an empty word, which bash drops.
    if (words[0] === "") this.#addCommand(words.slice(1), depth + 1);
    const { commands = [], scripts = [] } = launchOf(words);
    for (const command of commands) this.#addCommand(command, depth + 1);
    for (const script of scripts) {
      if (isKnown(script)) this.#addScript(() => this.#parser.parse(script), depth + 1);
      else this.blindSpot ??= `what ${quote(words[0] ?? "")} is given to run is not known until then`;
    }
  }

  #miss(text: string): void {
    this.blindSpot ??= `${quote(text)} may run something that cannot be seen`;
  }
}

function isEvaluating({ prefix, index, operation }: ParameterExpansionPart): boolean {
  if (prefix === "!" || (index && !/^(\d+|[@*])$/.test(index.text))) return true;
  return operation?.type === "Slice" || operation?.type === "Transform" || (operation?.operator.endsWith("=") ?? false);
}

/** Bash expands even quoted text there, and takes the whole for nested subshells if its brackets close early. */
function isSurelyArithmetic(body: string): boolean {
  let depth = 0;
  for (const [bracket] of body.matchAll(/[()]/g)) {
    depth += bracket === "(" ? 1 : -1;
    if (depth < 0) return false;
  }
  return depth === 0 && !/['"\\;\n]|\s#/.test(body);
}

const ASSIGNMENT = /^\s*((?:(?:export|override|private)\s+)*)([^\s:#=]+?)\s*(?::{1,3}|[?+!])?=\s*(.*)$/s;
const DEFINE = /^\s*((?:(?:export|override)\s+)*)define\s+(\S+)/;
const DIRECTIVE = /^\s*(if(n?eq|n?def)|else|endif|[-s]?include|(un)?export|vpath)\b/;
const RULE = /^((?:\$\([^)]*\)|[^:])+)::?(.*)$/s;
const REFERENCE = /\$[({]([\w.-]+)[)}]/g;
/** Make itself, or the rules that it has built in, use these without naming them. */
const ALWAYS_USED = /^(SHELL|MAKE\w*|PATH|CC|CXX|\w*FLAGS|\..*)$/;
const MAX_EXPANSIONS = 8;

interface Rule {
  targets: string[];
  prerequisites: string[];
  recipe: string[];
  text: string;
}

/** Enough of a Makefile to tell which lines have a say in what a goal does. It errs towards too many. */
export class Makefile {
  readonly #rules: Rule[] = [];
  readonly #variables = new Map<string, { value: string; text: string; isExported: boolean }>();
  readonly #directives: string[] = [];

  constructor(source: string) {
    const lines = source.replace(/\\\r?\n\s*/g, " ").split(/\r?\n/);
    let rule: Rule | undefined;
    for (let at = 0; at < lines.length; at++) {
      const line = (lines[at] as string).trimEnd();
      if (/^\s*(#|$)/.test(line)) continue;
      const [define, assignment] = [DEFINE.exec(line), ASSIGNMENT.exec(line)];
      if (rule && line.startsWith("\t")) {
        rule.recipe.push(line.replace(/^[\s@+-]+/, ""));
        rule.text += `\n${line}`;
      } else if (define) {
        const start = at;
        while (at < lines.length && !/^\s*endef\b/.test(lines[at] as string)) at++;
        this.#assign(define, lines.slice(start + 1, at).join("\n"), lines.slice(start, at + 1).join("\n"));
      } else if (assignment) this.#assign(assignment, assignment[3] as string, line);
      else if (DIRECTIVE.test(line) || !RULE.test(line)) this.#directives.push(line);
      else rule = this.#addRule(line);
    }
  }

  get includes(): string[] {
    return this.#directives.flatMap((line) => this.#words(/^\s*[-s]?include\s(.*)/.exec(line)?.[1] ?? ""));
  }

  /** The lines that decide what making `goals` does, and the commands that it runs. No goal means the first target. */
  resolve(goals: readonly string[]): { text: string; commands: string[] } {
    const first = this.#rules.find(({ targets }) => !/^\.|%/.test(targets[0] ?? "."))?.targets.slice(0, 1) ?? [];
    const wanted = new Set(goals.length > 0 ? goals : [...first, ...this.#words("$(.DEFAULT_GOAL)")]);
    // Special targets, such as .IGNORE, apply to every goal.
    const reached = new Set(this.#rules.filter(({ targets }) => /^\.(?!PHONY)[A-Z_]+$/.test(targets[0] ?? "")));
    for (const goal of wanted) {
      for (const rule of this.#rules.filter(({ targets }) =>
        targets.some((target) => target.includes("%") || target === goal),
      )) {
        reached.add(rule);
        for (const prerequisite of rule.prerequisites) wanted.add(prerequisite);
      }
    }
    const lines = new Set([...this.#directives, ...[...reached].map(({ text }) => text)]);
    for (const [name, { text, isExported }] of this.#variables)
      if (isExported || ALWAYS_USED.test(name)) lines.add(text);
    for (const line of lines) {
      for (const [name] of line.includes("$") ? line.matchAll(/(?<=\$[({](?:call\s+)?)[\w.-]+/g) : []) {
        const variable = this.#variables.get(name);
        if (variable) lines.add(variable.text);
      }
    }
    const commands = [...reached].flatMap(({ recipe }) =>
      recipe.map((line) => this.#expand(line).replaceAll("$$", "$")),
    );
    return { text: [...lines].join("\n"), commands };
  }

  #assign([, prefix = "", name = ""]: RegExpExecArray, value: string, text: string): void {
    const earlier = this.#variables.get(name);
    this.#variables.set(name, {
      value: earlier && text.includes("+=") ? `${earlier.value} ${value}` : value,
      text: earlier ? `${earlier.text}\n${text}` : text,
      isExported: prefix.includes("export") || (earlier?.isExported ?? false),
    });
  }

  #addRule(line: string): Rule {
    const text = line.replace(/\s+#[^;]*$/, "");
    const [, targets = "", rest = ""] = RULE.exec(text) ?? [];
    const [prerequisites = "", ...recipe] = rest.split(";");
    const rule = { targets: this.#words(targets), prerequisites: this.#words(prerequisites), recipe, text };
    this.#rules.push(rule);
    return rule;
  }

  #words(text: string): string[] {
    return this.#expand(text).split(/\s+/).filter(Boolean);
  }

  #expand(text: string): string {
    const valueOf = (name: string): string => this.#variables.get(name)?.value ?? (name === "MAKE" ? "make" : "");
    let expanded = text;
    for (let round = 0; round < MAX_EXPANSIONS && expanded.length < 100_000; round++)
      expanded = expanded.replace(REFERENCE, (_all, name: string) => valueOf(name));
    return expanded;
  }
}

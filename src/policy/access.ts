/** What a tool call would touch. Paths are absolute, with links not yet followed. */
export type Access =
  /** Nothing outside the run: a to-do list, a child. */
  | { kind: "none" }
  | { kind: "read"; path: string }
  | { kind: "write"; path: string }
  | { kind: "shell"; command: string }
  /** `isPrivate` when the host is, or resolves to, a loopback, private or link-local address. */
  | { kind: "fetch"; url: string; isPrivate: boolean }
  /** Starting a child of this type. */
  | { kind: "agent"; type: string }
  /** A tool whose effects are not known: given in code, an MCP server's, or a web search. */
  | { kind: "custom"; readOnly: boolean; asks: boolean };

export const PERMISSION_MODES = ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"] as const;
export type PermissionMode = (typeof PERMISSION_MODES)[number];

export type RuleKind = "allow" | "ask" | "deny";

/** Which calls of its tool a rule is about. */
export type Scope =
  | { kind: "all" }
  /** One part of a shell line. Any text may stand between the pieces. */
  | { kind: "command"; pieces: string[] }
  /**
   * A gitignore pattern under `base`, which is absolute or relative to the working folder. It passes over the folder
   * `except`, what is in it, and the folders on the way to it.
   */
  | { kind: "path"; base: string; pattern: string; ignoresCase: boolean; except?: string }
  /** An empty `port` stands for any. */
  | { kind: "domain"; host: string; port: string }
  | { kind: "agent"; type: string }
  | { kind: "input"; name: string; pattern: string };

export interface Rule {
  /** As the user wrote it. */
  text: string;
  /** A tool's name in lower case, in which `*` stands for any text. */
  tool: string;
  scope: Scope;
}

/** What one agent may do. Plain data, so that it crosses threads. */
export interface Policy {
  mode: PermissionMode;
  allow: readonly Rule[];
  ask: readonly Rule[];
  deny: readonly Rule[];
  /** The lines that the agent's work must pass. It may run them unasked. */
  checks?: readonly string[] | undefined;
  /** From the agent's type and its ancestors'. In each list that has rules for a tool, a call must match one. */
  scopes?: readonly (readonly Rule[])[] | undefined;
  /** The agent's type may change nothing, whatever the mode and the rules allow. */
  readOnly: boolean;
  /** The working folder, as a real path. */
  cwd: string;
  /** More folders that count as the working folder, as real paths. */
  addedDirs: readonly string[];
  /** Folders where the run saves outputs and reports, as real paths. Agents may read them, not write them. */
  savedDirs: readonly string[];
  /** The agent's own folder for files that are no part of the project. Even a read-only agent may write there. */
  scratchDir?: string;
  /** Shell commands run under bubblewrap. */
  sandbox: boolean;
  /** They are judged as they would be outside it. */
  sandboxAsks?: boolean | undefined;
  /** The working folder is a suite's workspace or a worker's, and holds nothing of the user's. */
  disposable?: boolean | undefined;
  /** Files and folders that a sandboxed command finds empty, as real paths. */
  hiddenPaths?: readonly string[];
  /** A command outside the sandbox finds them empty too. */
  masksPaths?: boolean;
  /** The agent works in `root`, a copy of the user's repository at `mainRoot`. `cwd` is inside `root`. */
  copy?: { root: string; mainRoot: string };
  /** On a worker, where `mainRoot` is another machine's. A call must pass this too. */
  ceiling?: Ceiling;
}

/** The most that a worker lets any job do. */
export interface Ceiling {
  policy: Policy;
  /** Which shell commands it runs. */
  commands: "none" | "listed" | "sandboxed" | "all";
  workerName?: string;
  /** Files of secrets that the run has and the worker lacks. */
  withheld?: string[] | undefined;
}

/** One call, as the rules see it. */
export interface Call {
  toolName: string;
  access: Access;
  input: unknown;
}

export type Verdict =
  | { allowed: true }
  | {
      allowed: false;
      /** One sentence for the model and the user. */
      reason: string;
      /** For the model: what it may use in the call's place. */
      instead?: string;
      /** The narrowest flag that would allow the call, such as `--allow 'Bash(npm test *)'`; null if none would. */
      flag: string | null;
      /**
       * Present if a person could allow the call. `grants` names what "always" would allow, and is empty if the answer
       * can only be for this once. One text never stands for calls of different danger.
       */
      question?: { grants: string[] } | undefined;
    };

export type Refusal = Extract<Verdict, { allowed: false }>;

/** A deny or ask rule that applies to a call. */
export interface Guard {
  rule: Rule;
  /** The command or path that it matched. */
  subject: string;
  /** Why it cannot be told whether the rule applies, as a clause. */
  doubt?: string;
}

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

/** What one agent may do. Plain data, so that it crosses threads. */
export interface Policy {
  mode: PermissionMode;
  /** Names of tools whose every call is allowed. */
  allow: readonly string[];
  /** Names of tools whose every call is denied. */
  deny: readonly string[];
  /** The agent's type may change nothing, whatever the mode and the rules allow. */
  readOnly: boolean;
  /** The working folder, as a real path. */
  cwd: string;
  /** More folders that count as the working folder, as real paths. */
  addedDirs: readonly string[];
  /** Folders where the run saves outputs and reports, as real paths. Agents may read them, not write them. */
  savedDirs: readonly string[];
}

export type Verdict =
  | { allowed: true }
  | {
      allowed: false;
      /** One sentence for the model and the user. */
      reason: string;
      /** The narrowest flag that would allow the call, such as `--allow Bash`; null if none would. */
      flag: string | null;
    };

import { createHash } from "node:crypto";
import { join, relative } from "node:path";
import { fillItem } from "../../base/fill-item.js";
import { fileOf } from "../../base/item.js";
import { oneLine } from "../../base/text.js";
import { changedScripts } from "../../checks/scripts/changed-scripts.js";
import type { Files } from "../../checks/scripts/resolve.js";
import type { Policy, Rule } from "../../policy/access.js";
import { judgeWrite } from "../../policy/files.js";
import { findGuard } from "../../policy/guards.js";
import { isGranted } from "../../policy/rules.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Written } from "../../transcript/outcome.js";
import type { FileChange } from "../../transcript/run-records.js";
import type { Work } from "../../workspace/isolation.js";
import type { Approvals } from "../approvals.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import { checksOf } from "./ownership.js";

const NAMES_SHOWN = 5;

/** A part of an agent's work that only a person may let through. */
interface Finding {
  /** What changes, and why that matters, as in "`scripts.test in package.json`, which the check runs". */
  subject: string;
  /** What the person is shown. */
  input: Record<string, unknown>;
  change?: FileChange;
}

/** An agent with a copy of its own. */
export interface Author {
  agent: LiveAgent;
  policy: Policy;
  /** The files that its calls were seen to write, and so were judged for, relative to the repository. */
  written: Written;
}

type Inspection = Author & { work: Work };

const onPaths = (rules: readonly Rule[]): Rule[] => rules.filter(({ scope }) => scope.kind === "path");

/** Why no tool could have written this file unasked. */
function objectionTo(path: string, root: string, policy: Policy): string | undefined {
  const call = { toolName: "Edit", access: { kind: "write", path }, input: undefined } as const;
  const guard = findGuard(policy.deny, call, policy, undefined) ?? findGuard(policy.ask, call, policy, undefined);
  if (guard) return `falls under the rule ${guard.rule.text}`;
  if (isGranted("Bash", policy) || policy.mode === "bypassPermissions") return undefined;
  const verdict = judgeWrite(path, { ...policy, mode: "acceptEdits", cwd: root });
  return verdict.allowed ? undefined : "is protected or may hold secrets";
}

/** Keeps work from rewriting what judges it, and programs from changing what their agent may not. */
export class Guard {
  readonly #run: RunContext;
  readonly #approvals: Approvals;

  constructor(run: RunContext, approvals: Approvals) {
    this.#run = run;
    this.#approvals = approvals;
  }

  /**
   * Asks about each finding. Gives what was not allowed, if anything, and the files that decide what the checks run,
   * relative to the repository.
   */
  async inspect(inspection: Inspection): Promise<{ refused: string | undefined; consulted: Set<string> }> {
    const { findings, consulted } = await this.#scriptFindings(inspection);
    const refused: string[] = [];
    for (const finding of [...findings, ...(await this.#pathFindings(inspection))]) {
      // After one no, the work goes back anyway.
      if (refused.length > 0 || !(await this.#isAllowed(inspection.agent, finding))) refused.push(finding.subject);
    }
    const more = refused.length > NAMES_SHOWN ? `; and ${refused.length - NAMES_SHOWN} more` : "";
    return { refused: refused.length > 0 ? refused.slice(0, NAMES_SHOWN).join("; ") + more : undefined, consulted };
  }

  async #scriptFindings({ agent, policy, work }: Inspection): Promise<{ findings: Finding[]; consulted: Set<string> }> {
    const { node } = agent;
    const folder = relative(policy.copy?.root ?? "", policy.cwd);
    const { setup } = this.#run.plan.settings;
    const commands = [...checksOf(node, this.#run), ...(setup ? [setup] : [])].map((each) => fillItem(each, node.item));
    const filesOn = (side: "before" | "after"): Files => ({
      changed: work.files,
      read: (path) => work.read(side, path),
    });
    const { changes, consulted } = await changedScripts(commands, folder, filesOn("before"), filesOn("after"));
    if (changes.length === 0) return { findings: [], consulted };
    const { diffOf } = await import("../../base/diff.js");
    // With a check such as `sh {item}`, changing that script is the job.
    const isItem = (label: string): boolean =>
      node.item !== undefined && label === join(folder, fileOf(node.item) ?? "");
    const findings = changes
      .filter(({ label }) => !isItem(label))
      .map(({ label, before: old_string, after: new_string }) => ({
        subject: `${oneLine(label, 200)}, which ${setup ? "the check or --setup" : "the check"} runs`,
        input: { file_path: label, old_string, new_string },
        change: { diff: diffOf(old_string, new_string, false) },
      }));
    return { findings, consulted };
  }

  async #pathFindings({ agent, policy, work, written }: Inspection): Promise<Finding[]> {
    const root = policy.copy?.root ?? policy.cwd;
    const fromChildren = this.#run.state.workspace.filesMergedInto(agent.node.name);
    const judged = new Set([...written.filesChanged, ...fromChildren]);
    // To deny the tool Edit says nothing of any file.
    const rules = { ...policy, deny: onPaths(policy.deny), ask: onPaths(policy.ask) };
    const findings: Finding[] = [];
    for (const [index, file] of [...work.files].entries()) {
      const objection = judged.has(file) ? undefined : objectionTo(join(root, file), root, rules);
      // Its content is kept out of the question, which is stored.
      const version = work.changes[index]?.after?.id ?? "deleted";
      if (objection)
        findings.push({ subject: `${oneLine(file, 200)}, which ${objection}`, input: { file_path: file, version } });
    }
    return findings;
  }

  /** A yes to a child also covers the same change in the work of those above it. */
  async #isAllowed(agent: LiveAgent, { subject, input, change }: Finding): Promise<boolean> {
    const digest = createHash("sha256").update(JSON.stringify(input)).digest("base64url").slice(0, 22);
    const keyOf = ({ name }: AgentNode): string => `${name}/merge/${digest}`;
    const decisions = agent.node
      .subtree()
      .map((node) => this.#run.state.questions.decisionOn({ key: keyOf(node), grants: [] }));
    if (decisions.some((decision) => decision !== undefined && decision !== "deny")) return true;
    const reason = `Its work changes ${subject}. A yes lets that be run and merged.`;
    const question = {
      key: keyOf(agent.node),
      tool: "Merge",
      input,
      change,
      summary: String(input.file_path),
      reason,
      grants: [],
    };
    return (await this.#approvals.ask(agent, question)) === "allowed";
  }
}

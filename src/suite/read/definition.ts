import type { CheckFunction } from "../../checks/check.js";
import type { SuiteOptions } from "./options.js";

type Text = string | number;
/** Paths in the workspace, each with its content or where to copy it from. */
type FilesDefinition = Record<string, string | { content: string } | { from: string }>;

type TextTestDefinition =
  | { equals: Text; ignoreCase?: boolean }
  | { contains: Text | Text[]; any?: boolean; ignoreCase?: boolean }
  | { regex: string; flags?: string; ignoreCase?: boolean }
  | { schema: Record<string, unknown> | string };

export type CheckDefinition =
  | CheckFunction
  | { not: CheckDefinition }
  | ({ not?: boolean } & (
      | ({ file?: string } & TextTestDefinition)
      | { file: string }
      | { command: string; exitCode?: number; timeout?: number }
      | { module: string; export?: string; timeout?: number }
      | { rubric: string }
    ));

interface SharedDefinition extends SuiteOptions {
  prompt?: string;
  workspace?: string | { folder?: string; git?: string; commit?: string; files?: FilesDefinition };
  files?: FilesDefinition;
  setup?: string;
  hidden?: string | string[] | FilesDefinition;
  checks?: CheckDefinition[];
  repeats?: number;
}

export interface CaseDefinition extends SharedDefinition {
  id?: Text;
  description?: string;
  vars?: Record<string, unknown>;
  target?: Text | Text[];
}

/** A suite file's shape, in code. Its paths start from the current folder. */
export interface SuiteDefinition {
  name?: string;
  description?: string;
  defaults?: SharedDefinition & {
    graderModel?: string;
    /** As a rule a column, as in "{answer}". */
    target?: Text | Text[];
    /** Its first group is the target within that text. */
    targetPattern?: string;
    /** Its first group is the final answer within a reply. */
    answerPattern?: string;
    /** The names for a table with no header. */
    columns?: string[];
    /** Send each prompt alone, with no system prompt or tools. */
    plain?: boolean;
  };
  variants?: Record<string, SuiteOptions & { prompt?: string }>;
  /** Or the path of a dataset. */
  cases: CaseDefinition[] | string;
}

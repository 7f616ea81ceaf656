import type {
  AgentDetail,
  ControlRequest,
  Entry,
  HitPage,
  OpenedWorkflow,
  OutputPage,
  RunList,
  RunUpdate,
  Spot,
  TranscriptPage,
} from "../protocol.js";

export interface Attempt {
  run: string;
  agent: string;
  attempt: number;
}

/** Where the page gets its data: from the viewer's server, or from inside an exported file. */
export interface DataSource {
  /** The one run of an export, which never changes. */
  exportedRun?: string;
  runs(): Promise<RunList>;
  run(run: string, cursor: string): Promise<RunUpdate>;
  agent(run: string, agent: string): Promise<AgentDetail>;
  /** Its log has only the lines after the first `after`. */
  workflow(run: string, agent: string, after: number): Promise<OpenedWorkflow>;
  transcript(of: Attempt, spot: Spot, after: number): Promise<TranscriptPage>;
  entry(of: Attempt, record: number): Promise<Entry>;
  output(of: Attempt, record: number, page: number): Promise<OutputPage>;
  search(run: string, text: string, page: number): Promise<HitPage>;
  control(run: string, request: ControlRequest): Promise<unknown>;
}

// An escaped backslash comes first, so that what follows it is not taken for an escape.
const UNSEEN_IN_JSON = /\\\\|\\r\\n|\\[bfr]|\\u00[01][0-9a-f]|[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;
const CONTROL_PICTURES = 0x2400;

function shown(match: string): string {
  if (match === "\\\\") return match;
  if (match === "\\r\\n") return "\\n";
  const code = (JSON.parse(`"${match}"`) as string).charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : `<U+${code.toString(16).padStart(4, "0")}>`;
}

/** All data comes in through here, where terminal escapes and marks that reorder text become visible characters. */
export function parseVisibly<Value>(json: string): Value {
  return JSON.parse(json.replace(UNSEEN_IN_JSON, shown)) as Value;
}

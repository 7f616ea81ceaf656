export { RunOverError, UsageError } from "./base/errors.js";
export type { CheckFunction, CheckInput, CheckResult, CheckVerdict } from "./checks/check.js";
export type { CustomModel } from "./model/providers/custom.js";
export type { AgentDefinition } from "./config/agent-types.js";
export { type SettingSource, UntrustedError } from "./config/user-files.js";
export type { CanUseTool } from "./orchestrator/setup/run-options.js";
export { type Answered, answer, type RunLimits, type Steered, send, setLimits } from "./runs/control.js";
export { stop } from "./orchestrator/stop-run.js";
export { type Check, type Diagnosis, doctor } from "./orchestrator/setup/doctor.js";
export type { RunEvent } from "./orchestrator/events/events.js";
export { type FollowOptions, followRun, followTranscript, type RunUpdate } from "./runs/follow.js";
export { type ForkOptions, fork } from "./orchestrator/fork.js";
export {
  type DiffOptions,
  diff,
  diffStat,
  type FileStat,
  type HistoryOptions,
  undo,
} from "./runs/history.js";
export {
  checkModels,
  type EffectiveSettings,
  effectiveSettings,
  type Inspection,
  inspect,
  type Sourced,
  trust,
} from "./orchestrator/setup/inspect.js";
export { type LoginOptions, login, logout } from "./orchestrator/setup/login.js";
export { type ItemSource, listItems } from "./orchestrator/kinds/items.js";
export type { Job } from "./orchestrator/job.js";
export type { LimitChanges, Limits } from "./runs/limits.js";
export type { SentMessage } from "./runs/messages.js";
export type { OpenedWorkflow, WorkflowLogLine } from "./runs/workflows.js";
export { type MapOptions, type MapPreview, map, previewMap } from "./orchestrator/new-map.js";
export { type PreviewReuseOptions, previewReuse } from "./orchestrator/reuse/lazy.js";
export type { ReusePreview } from "./orchestrator/reuse/preview.js";
export { type RunOptions, run } from "./orchestrator/new-run.js";
export { formatReport, type RunReportFormat } from "./runs/report/format.js";
export type { Question } from "./runs/questions.js";
export { type Removed, type RemoveOptions, remove, runsOlderThan } from "./runs/remove.js";
export type { AgentResult } from "./runs/agent-result.js";
export type { BatchFigures, CacheFigures } from "./runs/figures.js";
export type { ModelUsage, PermissionDenial, RunResult } from "./runs/result.js";
export { type RedoOptions, type ResumeOptions, redo, resume } from "./orchestrator/resume.js";
export { listRuns, type RunListing } from "./runs/run-list.js";
export type { CommonOptions } from "./orchestrator/setup/run-options.js";
export { type Search, type SearchHit, type SearchOptions, search } from "./runs/search.js";
export { type OpenedRun, openRun, type StoreOptions, type Told } from "./runs/stored-runs.js";
export { type ScanOptions, scan } from "./orchestrator/workflows/scan.js";
export { checkWorkflow, listWorkflows, type WorkflowOptions, workflow } from "./orchestrator/workflows/start.js";
export type { PermissionMode } from "./policy/access.js";
export type { HookEvent, HookFunction, HookInput, HookOutput, HooksOption } from "./policy/hooks/config.js";
export { listWorkers, startWorker } from "./serve/lazy.js";
export type { FleetWorker, WorkerOptions } from "./serve/start-worker.js";
export { formatSuite, type ReportFormat } from "./suite/formats/format.js";
export { loadSuite } from "./suite/lazy.js";
export type { CaseDefinition, CheckDefinition, Selection, SuiteDefinition } from "./suite/read/load.js";
export { openSuite, type SuiteResult } from "./suite/result.js";
export { type Prediction, predictionsOf } from "./suite/run/predictions.js";
export { resumeSuite, runSuite } from "./suite/run/run-suite.js";
export type { SuiteOptions } from "./suite/run/options.js";
export type { SuiteEvent, SuiteJob } from "./suite/run/suite-job.js";
export { type Comparison, compareSuites } from "./suite/statistics/compare.js";
export type { VariantSummary } from "./suite/statistics/summary.js";
export type { AttemptResult, Suite } from "./suite/suite.js";
export { type CustomTool, type CustomToolContext, defineTool } from "./tools/custom.js";
export type { AgentRecord } from "./transcript/agent-records.js";
export type { Cause } from "./transcript/cause.js";
export type { AgentStatus, Source } from "./transcript/outcome.js";
export type { Decision } from "./transcript/run-records.js";
export type { Usage } from "./transcript/usage.js";
export { exportRun, startViewer } from "./viewer/lazy.js";
export type { WorkerStatus } from "./worker/queue/roster.js";
export type { WorkflowListing } from "./workflow/catalog.js";
export type { CommandResult, WorkflowCalls, WorkflowFunction } from "./workflow/function.js";
export type { Undone } from "./workspace/undo.js";

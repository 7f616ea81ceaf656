import type { Bytes } from "../transcript/bytes.js";
import type { Reply } from "./client.js";
import type { Fault } from "./faults.js";

export interface BatchRequest {
  id: string;
  /** What `ModelClient.batchParams` gave. */
  params: Bytes;
}

export interface BatchStatus {
  id: string;
  createdAt: number;
  requests: number;
  /** `gone` once its results are no longer kept. */
  stage: "working" | "ended" | "gone";
}

/** A request that got no reply was not billed. */
export type BatchResult = { id: string } & ({ reply: Reply } | { fault: Fault });

export class BatchError extends Error {
  readonly fault: Fault;

  constructor(fault: Fault) {
    super(fault.message);
    this.fault = fault;
  }
}

/** A provider's batch API. Each call is one attempt, and fails with a `BatchError`. */
export interface BatchClient {
  /** A free call that fails if the address has no such API. */
  check(signal: AbortSignal): Promise<void>;
  /** Gives the batch's id. */
  create(requests: readonly BatchRequest[], signal: AbortSignal): Promise<string>;
  status(id: string, signal: AbortSignal): Promise<BatchStatus>;
  /** All that the key can see, newest first. */
  list(signal: AbortSignal): AsyncIterable<BatchStatus>;
  results(id: string, signal: AbortSignal): AsyncIterable<BatchResult>;
  cancel(id: string, signal: AbortSignal): Promise<void>;
}

// The totals that the results of runs and of suites both give.
import type { RunState } from "../transcript/run-state.js";
import { addUsage, cacheShareOf, emptyUsage, type Usage } from "../transcript/usage.js";

export interface CacheFigures {
  /** The share of all input tokens that was read from the cache, from 0 to 1. Null before any input. */
  cache_read_share: number | null;
  /** What the run cost less than with no cache, net of the premium on writes and of renewals. Null if a price is unknown. */
  cache_saved_usd: number | null;
}

export interface BatchFigures {
  /** The requests that batches have answered. */
  batched_requests: number;
  /** Batches that are at the provider, for a resume to collect. `id` is null if it never arrived. */
  batches_out: { id: string | null; requests: number; sent_at: string; cancelled: boolean }[];
}

export function usageOf({ byModel }: RunState): Usage {
  const usage = emptyUsage();
  for (const account of byModel.values()) addUsage(usage, account.usage);
  return usage;
}

export function cacheFiguresOf(state: RunState): CacheFigures {
  return {
    cache_read_share: cacheShareOf(usageOf(state)),
    cache_saved_usd: state.savedUsd,
  };
}

export function batchFiguresOf({ providerBatches: { answered, open } }: RunState): BatchFigures {
  return {
    batched_requests: answered,
    batches_out: [...open.values()].map(({ id = null, permits, at, isCancelled }) => ({
      id,
      requests: permits.length,
      sent_at: new Date(at).toISOString(),
      cancelled: isCancelled,
    })),
  };
}

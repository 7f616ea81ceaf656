import { UsageError } from "../../base/errors.js";
import { BatchError } from "../../model/batches.js";
import { resolveConnection } from "../../model/connection.js";
import type { Credentials } from "../../model/provider.js";
import { providerOf } from "../../model/providers.js";
import type { Steered } from "../../runs/control.js";
import { withRun } from "../../runs/run-lock.js";
import type { OpenBatch } from "../../transcript/batch-records.js";
import type { RunJournal } from "../../transcript/run-journal.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import { batchClientFor } from "./client.js";

const CANCEL_MS = 30_000;

async function cancel(journal: RunJournal, { n, id, model }: OpenBatch, given: Credentials): Promise<void> {
  const client = await batchClientFor(model, resolveConnection(providerOf(model), given));
  try {
    await client.cancel(id as string, AbortSignal.timeout(CANCEL_MS));
  } catch (error) {
    if (!(error instanceof BatchError)) throw error;
    const { fault, message } = error.fault;
    if (fault === "unknown_model") return journal.append({ type: "batch", step: { kind: "lost", batch: n } });
    // One that has ended refuses, and a resume collects it.
    if (fault !== "invalid") throw new UsageError(`Batch ${id} could not be cancelled: ${message}`);
  }
  journal.append({ type: "batch", step: { kind: "cancelled", batch: n } });
}

/** Cancels the batches of a run that is not live. A resume collects what they had answered by then. */
export function cancelBatches(dir: string, given: Credentials): Promise<Steered> {
  return withRun(
    dir,
    () => undefined,
    async (journal) => {
      const { header, providerBatches } = journal.state;
      const open = [...providerBatches.open.values()];
      for (const batch of open) if (batch.id && !batch.isCancelled) await cancel(journal, batch, given);
      if (open.some(({ id }) => !id))
        throw new UsageError(
          "A batch of this run cannot be cancelled, because its id never arrived. A resume finds it once it has ended.",
        );
      return { session_id: header.id, agent_id: ROOT_ID, agent_number: 0, label: ROOT_ID, had_ended: false };
    },
  );
}

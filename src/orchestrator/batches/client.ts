import { UsageError } from "../../base/errors.js";
import { type BatchClient, BatchError } from "../../model/batches.js";
import type { Connection, Provider } from "../../model/provider.js";
import { providerOf, transportFor } from "../../model/providers.js";
import type { Models } from "../setup/models.js";

const CHECK_MS = 10_000;
const REMEDY = "Leave out --batch, or choose a Claude model on Anthropic's API.";

/** Refuses `--batch` for a model whose provider has no batches. */
export function batchesOf(model: string): NonNullable<Provider["batches"]> {
  const { batches, name } = providerOf(model);
  if (!batches) throw new UsageError(`--batch cannot send to ${model}: brood has no batches for ${name}. ${REMEDY}`);
  return batches;
}

export async function batchClientFor(model: string, connection: Connection): Promise<BatchClient> {
  return batchesOf(model).open(await transportFor(connection));
}

/** Refuses `--batch` for a model whose provider has no batches, or whose address does not offer them. */
export async function checkBatches(models: Models, model: string, signal: AbortSignal): Promise<void> {
  const connection = models.connectionOf(model) as Connection;
  const client = await batchClientFor(model, connection);
  try {
    await client.check(AbortSignal.any([signal, AbortSignal.timeout(CHECK_MS)]));
  } catch (error) {
    if (!(error instanceof BatchError)) throw error;
    // An outage is waited out later, as for any request.
    if (!["unknown_model", "invalid", "forbidden", "incomplete"].includes(error.fault.fault)) return;
    const { host } = new URL(connection.baseURL);
    throw new UsageError(
      `--batch needs a batch API, and ${host} offers none to this key (${error.message}). ${REMEDY}`,
    );
  }
}

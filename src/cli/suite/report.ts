import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { openSuite } from "../../suite/result.js";
import { outputFormatOf } from "../command.js";
import { refuseUsersFiles } from "../output-files.js";
import { checkPredictedVariant, refuseOverwriting, resultFiles } from "./files.js";
import { previewOfStored } from "./preview.js";
import { deliver, type ResultFlags, type SuiteFormat } from "./results.js";

export async function reportAction(
  run: string | undefined,
  flags: ResultFlags & { variant?: string },
  command: Command,
): Promise<void> {
  const { predictions, variant, minPassRate } = flags;
  const format = outputFormatOf<SuiteFormat>(command);
  if (variant !== undefined && predictions === undefined)
    throw new UsageError("--variant chooses whose patches --predictions holds. A report has every variant.");
  const files = resultFiles(flags);
  const result = await openSuite(run ?? "last");
  const names = result.variants.map((summary) => summary.variant);
  if (predictions !== undefined) checkPredictedVariant(names, variant);
  if (files.some(({ exists }) => exists)) {
    // A result can be reported even if its suite is gone or broken by now.
    const preview = await previewOfStored(result.session_id).catch(() => undefined);
    if (preview) refuseOverwriting(files, preview);
  }
  await refuseUsersFiles(files);
  await deliver(result, { format, files, minPassRate, variant });
}

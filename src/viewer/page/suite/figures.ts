import { figureTables } from "../../../suite/formats/figures.js";
import type { VariantSummary } from "../../protocol.js";

/** A variant's pass rate in the words of the reports. */
export function rateWords(variant: VariantSummary): {
  rate: string;
  passed: string;
  interval: string;
  possible: string;
} {
  const figures = figureTables([variant]).flat();
  const text = (name: string): string => figures.find(({ heading }) => heading === name)?.of(variant) ?? "";
  return { rate: text("Rate"), passed: text("Passed"), interval: text("95% interval"), possible: text("Possible") };
}

import type { VNode } from "preact";
import { figureTables } from "../../../suite/formats/figures.js";
import type { VariantSummary } from "../../protocol.js";
import { useSuite } from "../run-context.js";
import { Provisos } from "./provisos.js";
import { RatePlot } from "./rate-plot.js";

function Figures({ variants }: { variants: VariantSummary[] }): VNode {
  const figures = figureTables(variants).flat();
  return (
    <div class="figures" role="region" aria-label="Figures" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">Variant</th>
            {figures.map(({ heading }) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {variants.map((variant) => (
            <tr key={variant.variant}>
              <th scope="row" class="clipped" title={variant.variant}>
                {variant.variant}
              </th>
              {figures.map((figure) => (
                <td key={figure.heading}>{figure.of(variant)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function RatesView(): VNode {
  const { variants } = useSuite();
  const scored = variants.filter((variant) => variant.scored > 0);
  const others = variants.filter((variant) => variant.scored === 0).map(({ variant }) => variant);
  return (
    <div class="scrolls">
      <div class="rates">
        <Provisos />
        <figure class="chart">
          <figcaption>
            <h2>Pass rate against cost</h2>
            <span class="dim">Bars are 95% intervals.</span>
          </figcaption>
          {scored.length > 0 ? (
            <RatePlot variants={scored} />
          ) : (
            <p class="empty">No attempt has passed or failed, so there is no rate to plot.</p>
          )}
          {scored.length > 0 && others.length > 0 && <p class="dim">Nothing scored in: {others.join(", ")}</p>}
        </figure>
        <Figures variants={variants} />
      </div>
    </div>
  );
}

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { formatShare, formatUsd, oneLine } from "../../../base/text.js";
import type { VariantSummary } from "../../protocol.js";
import { largest, ticks } from "../format.js";
import { useSize } from "../hooks.js";
import { rateWords } from "./figures.js";
import { GAP_PX, spread } from "./plot-layout.js";

const HEIGHT = 340;
const MARGIN = { left: 44, right: 24, top: 14, bottom: 42 };
const TICK_PX = 90;
const LANE_PX = 130;
const CHAR_PX = 7;
const NAME_CHARS = 24;

function describe(variant: VariantSummary): string {
  const { rate, passed, interval } = rateWords(variant);
  return `${variant.variant}: ${rate} (${passed}), 95% interval ${interval}, cost ${formatUsd(variant.cost_usd)}`;
}

/** For variants that have a rate. Those with no price stand apart, so that none is taken for free. */
export function RatePlot({ variants }: { variants: VariantSummary[] }): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const { left, top } = MARGIN;
  const right = Math.max(left + 1, width - MARGIN.right);
  const bottom = HEIGHT - MARGIN.bottom;
  const unpriced = variants.filter(({ cost_usd }) => cost_usd === null);
  const hasPrices = unpriced.length < variants.length;
  const axisEnd = hasPrices ? right - Math.min(unpriced.length * LANE_PX, (right - left) / 2) : left;
  const mostCost = largest(variants.map(({ cost_usd }) => cost_usd ?? 0)) * 1.2 || 1;
  const toX = (cost: number): number => left + (cost / mostCost) * (axisEnd - left);
  const toY = (rate: number): number => bottom - rate * (bottom - top);
  const costs = hasPrices ? ticks(0, mostCost, Math.max(2, (axisEnd - left) / TICK_PX)) : [];
  // As many digits as tell one tick from the next.
  const digits = Math.max(2, Math.ceil(-Math.log10(costs[1] ?? 1) - 1e-9));

  const points = variants.map((variant) => {
    const lane = (unpriced.indexOf(variant) + 0.5) / unpriced.length;
    const x = variant.cost_usd === null ? axisEnd + lane * (right - axisEnd) : toX(variant.cost_usd);
    const text = `${oneLine(variant.variant, NAME_CHARS)} ${rateWords(variant).rate}`;
    const room = text.length * CHAR_PX;
    const isFlipped = x + GAP_PX + room > width && x > width / 2;
    const y = toY(variant.pass_rate ?? 0);
    return { variant, text, x, y, isFlipped, width: room, left: isFlipped ? x - GAP_PX - room : x + GAP_PX };
  });
  const heights = spread(points, top, bottom);

  return (
    <div ref={frame}>
      <svg class="rate-plot" height={HEIGHT} role="img" aria-label={variants.map(describe).join(". ")}>
        {unpriced.length > 0 && (
          <>
            {hasPrices && <rect class="lane" x={axisEnd} y={top} width={right - axisEnd} height={bottom - top} />}
            <text x={(axisEnd + right) / 2} y={HEIGHT - 4} text-anchor="middle">
              Price unknown
            </text>
          </>
        )}
        {[0, 0.25, 0.5, 0.75, 1].map((rate) => (
          <g key={rate}>
            <path class="grid" d={`M${left} ${Math.round(toY(rate)) + 0.5}H${right}`} />
            <text x={left - 8} y={toY(rate) + 4} text-anchor="end">
              {formatShare(rate)}
            </text>
          </g>
        ))}
        {costs.map((cost) => (
          <text key={cost} x={toX(cost)} y={bottom + 18} text-anchor="middle">
            ${cost === 0 ? 0 : cost.toFixed(digits)}
          </text>
        ))}
        {hasPrices && (
          <text x={(left + axisEnd) / 2} y={HEIGHT - 4} text-anchor="middle">
            Cost, without grading
          </text>
        )}
        {points.map(({ variant: { variant, interval }, x }) => (
          <path
            key={variant}
            class="line"
            d={`M${x - 4} ${toY(interval?.low ?? 0)}h8h-4V${toY(interval?.high ?? 1)}h-4h8`}
          />
        ))}
        {points.map(({ variant, text, x, y, isFlipped }, at) => {
          const [labelX, labelY] = [x + (isFlipped ? -GAP_PX : GAP_PX), heights[at] ?? y];
          return (
            <g key={variant.variant} class="point">
              <title>{describe(variant)}</title>
              {labelY !== y && <path class="leader" d={`M${x} ${y}L${labelX} ${labelY}`} />}
              <circle r="4.5" cx={x} cy={y} />
              <text x={labelX} y={labelY + 4} text-anchor={isFlipped ? "end" : "start"}>
                {text}
              </text>
            </g>
          );
        })}
      </svg>
    </div>
  );
}

const LABEL_PX = 16;
/** From a point to its label. */
export const GAP_PX = 10;

interface Label {
  /** Of its point. */
  x: number;
  left: number;
  width: number;
  y: number;
}

/** Moves each label the least that clears the points and earlier labels, since variants often tie. Gives their heights. */
export function spread(labels: readonly Label[], top: number, bottom: number): number[] {
  const dots = labels.map(({ x, y }) => ({ x, y, left: x - GAP_PX + 1, width: 2 * GAP_PX - 2 }));
  const placed: Label[] = [];
  for (const label of labels) {
    const beside = [...dots, ...placed].filter(
      ({ left, width }) => left < label.left + label.width && label.left < left + width,
    );
    const isFree = (y: number): boolean =>
      y >= top && y <= bottom && beside.every((other) => Math.abs(other.y - y) >= LABEL_PX - 0.5);
    const heights = [label.y, ...beside.flatMap(({ y }) => [y + LABEL_PX, y - LABEL_PX])].filter(isFree);
    const [y = label.y] = heights.sort((a, b) => Math.abs(a - label.y) - Math.abs(b - label.y));
    placed.push({ ...label, y });
  }
  return placed.map(({ y }) => y);
}

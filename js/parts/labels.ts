import { cross, range } from "d3-array";

interface Box {
  label: string;
  x0: number;
  x1: number;
  y0: number;
  y1: number;
}

const [LINE_HEIGHT, LETTER_WIDTH, PADDING] = [15, 11, 4];

/**
 * For each box, the free place in it that is nearest to its top left. Later boxes choose first. A
 * box with no free place goes without its label.
 */
export function placeLabels<Each extends Box>(boxes: Each[], right: number) {
  const placed: (Each & { left: number; baseline: number; width: number })[] = [];
  for (const box of [...boxes].reverse()) {
    const width = LETTER_WIDTH * box.label.length + PADDING;
    const [start, first] = [Math.min(box.x0 + PADDING, right - width), box.y0 + LINE_HEIGHT - 2];
    const place = cross(
      range(first, Math.max(box.y1, first + 1), LINE_HEIGHT),
      range(start, Math.max(box.x1 - width, start + 1), width),
      (baseline, left) => ({ left, baseline, width }),
    ).find(({ left, baseline }) =>
      placed.every(
        (other) =>
          Math.abs(baseline - other.baseline) >= LINE_HEIGHT ||
          left >= other.left + other.width ||
          other.left >= left + width,
      ),
    );
    if (place) placed.push({ ...box, ...place });
  }
  return placed;
}

import assert from "node:assert/strict";
import { test } from "node:test";
import { percent, percentAmong, shortened } from "../format";
import { axisScale, barSpans, keepInside } from "../parts/geometry";
import { markOf, reachable, stepped } from "../parts/snapGrid";
import type { Histogram } from "../protocol";
import { barsText } from "../views/target/Readout";
import { rareClass } from "../views/target/series";

const grid = { first: 1, last: 9, step: 0.1, offset: 0 };
const axis = (kind: Histogram["kind"], edges: number[], counts: number[]): Histogram => ({
  kind,
  edges,
  counts,
  labels: [],
  unit: "",
  tails: [false, false],
});

test("a bound passes the other only on a cycle, and never lands on it", () => {
  assert.equal(reachable(grid, "lower", 7, 4), 3);
  assert.equal(reachable(grid, "lower", 2, 4, "above"), 5);
  assert.equal(reachable(grid, "lower", Infinity, 4, "above"), null);
  assert.equal(reachable(grid, "lower", 7, 4, "anywhere"), 7);
  assert.equal(stepped(grid, "lower", 3, 1, 4, "anywhere"), 5);
  assert.equal(stepped(grid, "upper", 5, -1, 4, "anywhere"), 3);
});

test("a key never moves a bound against its direction, nor opens one that is beyond the axis", () => {
  for (const side of ["lower", "upper"] as const) {
    for (const from of [-40, 0.5, 1, 4.5, 5, 9, 9.5, 300]) {
      for (const steps of [-10, -1, 1, 10]) {
        const to = stepped(grid, side, from, steps, null);
        if (to === null) assert.ok(from >= 1 && from <= 9 && steps > 0 === (side === "upper"));
        else assert.ok((to - from) * steps >= 0, `${side} from ${from} by ${steps} to ${to}`);
      }
    }
  }
});

test("a bound beyond the axis steps back onto its nearest end", () => {
  assert.equal(stepped(grid, "upper", 300, -1, null), 9);
  assert.equal(stepped(grid, "lower", 300, -1, null), 9);
  assert.equal(stepped(grid, "upper", -40, 1, null), 1);
  assert.equal(stepped(grid, "upper", 300, 1, null), 300);
});

test("a bound opens past its own end, and stops short of the other bound", () => {
  assert.equal(stepped(grid, "upper", 9, 1, null), null);
  assert.equal(stepped(grid, "lower", null, 1, null), 1);
  assert.equal(stepped(grid, "lower", null, -1, null), null);
  assert.equal(reachable(grid, "lower", 8, 5), 4);
  assert.equal(reachable(grid, "upper", -Infinity, 5.5), 6);
});

test("a point of the grid is the round number that the kernel means", () => {
  assert.equal(markOf(grid, axis("number", [0, 1], [1]), 3).value, 0.3);
});

test("small shares that stand together can be told apart", () => {
  const texts = (all: number[]) => all.map((share) => percentAmong(share, all));
  assert.deepEqual(texts([0.014, 0.01]), ["1.4%", "1.0%"]);
  assert.deepEqual(texts([0.0014, 0.001]), ["0.14%", "0.10%"]);
  assert.deepEqual(texts([0.42, 0.001]), ["42%", "<1%"]);
  assert.equal(percent(0.999), ">99%");
});

test("only a rare one of two classes is drawn alone", () => {
  assert.equal(rareClass(axis("levels", [], [990, 10])), 1);
  assert.equal(rareClass(axis("levels", [], [600, 400])), null);
  assert.equal(rareClass(axis("levels", [], [600, 390, 10])), null);
});

test("a run of bars is open at an end of the axis", () => {
  const whole = axis("integer", [-0.5, 4.5, 9.5, 14.5], [1, 1, 1]);
  assert.deepEqual(
    [0, 1, 2].map((bar) => barsText(whole, bar, bar)),
    ["< 5", "5 to 9", "≥ 10"],
  );
});

test("bars and labels stay within their room", () => {
  const levels = axis("levels", [-0.5, 0.5, 1.5], [1, 1]);
  assert.deepEqual(barSpans(levels, axisScale(levels, 0, 200), 40), [
    [30, 70],
    [130, 170],
  ]);
  assert.ok(keepInside(0, "label", [0, 200]) > 10);
  const names = ["a_long_shared_start_first", "a_long_shared_start_other"];
  assert.equal(new Set(names.map((name) => shortened(name, 12, names))).size, 2);
});

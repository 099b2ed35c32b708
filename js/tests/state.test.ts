import assert from "node:assert/strict";
import { test } from "node:test";
import { sum } from "d3-array";
import type { Crosstab, Membership, Sums } from "../protocol";
import { added, breakdown, endsOf } from "../state/breakdown";
import { predecessor } from "../state/earlier";
import { interruptKernel } from "../state/jupyter";
import { groupWithin } from "../state/preview";
import { ask } from "../state/queries";
import { withColumn } from "../state/question";
import { sharedModel } from "../state/sharedPage";

// Three bins of ten rows, and the missing ones. The parent holds the upper two.
const profiles = [[10], [20], [40], [0]];
const crosstab = {
  gridBins: [1, 2],
  sizes: [10, 10, 10, 0],
  shares: [0.25, 0.25, 0.25, 0],
  parts: null,
  baselines: [
    { parent: "A", outside: [true, false, false, false], size: 20, profile: [60], profiles },
    { parent: null, outside: [], size: 40, profile: [100], profiles },
  ],
} as Crosstab;
const from = (gridIndex: number | null) => {
  const lower = gridIndex === null ? null : { gridIndex };
  const { size, parent, rest } = groupWithin(crosstab, {
    lower,
    upper: null,
    missing: 0,
  } as Membership);
  return { size, parent, rest };
};

test("a moved rule is set against its parent only while that holds it and more", () => {
  assert.deepEqual(from(1), { size: 10, parent: "A", rest: [20] });
  assert.deepEqual(from(0), { size: 20, parent: null, rest: [40] });
  assert.deepEqual(from(null), { size: 30, parent: null, rest: [30] });
});

test("the parts of a change add up, also with rows of one period only", () => {
  const parts: Sums[] = [
    [30, 60, 60, 100],
    [0, 0, 5, 40],
    [70, 700, 40, 380],
  ];
  for (const isTotal of [false, true]) {
    const [first, last] = endsOf(added(parts), isTotal);
    const total = sum(breakdown(parts, isTotal), ({ mix, rate }) => mix + rate);
    assert.ok(Math.abs(total - (last - first)) < 1e-9);
  }
});

test("an explorer is offered its own cell's work, or that of a cell which has gone", () => {
  const at = (cell: string, position = 1) => ({ origin: { id: cell, digest: "", cell, position } });
  const gone = [at("b"), at("a", 2), at("a")];
  assert.equal(predecessor(at("a").origin, gone, ["a", "b"]), gone[2]);
  assert.equal(predecessor(at("c").origin, gone, ["a", "b", "c"]), undefined);
  assert.equal(predecessor(at("c").origin, gone, ["a", "c"]), gone[0]);
  assert.equal(predecessor(at("c").origin, gone, null), undefined);
});

test("a column stands in one clause, and a question has one contrast", () => {
  const asked = { target: ["y"], given: ["age", "arm"], slope: ["price"] };
  assert.deepEqual(withColumn(asked, "compare", "arm"), {
    target: ["y"],
    given: ["age"],
    compare: ["arm"],
  });
  assert.deepEqual(withColumn(asked, "given", "sex").given, ["age", "arm", "sex"]);
});

test("a kernel counts as interrupted only once the host has done it", async () => {
  const host = (kernel?: object) => interruptKernel({ widget_manager: { kernel } });
  assert.equal(await host({ interrupt: async () => {} }), true);
  assert.equal(await host({ interrupt: () => Promise.reject() }), false);
  assert.equal(await host(), false);
});

test("a shared page answers whatever the order of a query's keys", async () => {
  const answers = [{ query: { b: "B", a: "A", name: "overlap" }, answer: 1 }];
  const model = sharedModel({ traits: {}, answers });
  assert.equal((await ask(model, "overlap", { a: "A", b: "B" })).answer, 1);
  assert.equal((await ask(model, "overlap", { a: "A", b: "C" })).answer, null);
});

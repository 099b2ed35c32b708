import assert from "node:assert/strict";
import { test } from "node:test";
import type { Crosstab, Frame, Membership } from "../protocol";
import { predecessors } from "../state/earlier";
import { between } from "../state/glide";
import { interruptKernel } from "../state/jupyter";
import { countsWithin, mayBeNested } from "../state/preview";
import { ask } from "../state/queries";
import { withColumn } from "../state/question";
import { sharedModel } from "../state/sharedPage";

// Three bins of ten rows, and five missing values. Rule A holds the upper two bins.
const crosstab = {
  gridBins: [1, 2],
  sizes: [10, 10, 10, 5],
  shares: [0.25, 0.25, 0.25, 0.125],
  profiles: [[10], [20], [40], [1]],
  shared: { A: [0, 10, 10, 0] },
} as Crosstab;
const from = (gridIndex: number | null, missing = 0) => {
  const lower = gridIndex === null ? null : { gridIndex };
  return countsWithin(crosstab, { lower, upper: null, missing } as Membership);
};

test("a moved rule adds up the bins that it lets in", () => {
  assert.deepEqual(from(0), { size: 20, share: 0.5, profile: [60], shared: { A: 20 } });
  assert.deepEqual(from(1, 1), { size: 15, share: 0.375, profile: [41], shared: { A: 10 } });
});

test("a moved rule may be nested only while another rule holds all its rows", () => {
  assert.deepEqual([from(1), from(1, 1), from(null)].map(mayBeNested), [true, false, false]);
});

const at = (cell: string | null, madeAt: number, more = {}, notebook = ["one.ipynb"]) => ({
  origin: { id: `run ${madeAt}`, subject: "y", cell, position: 1, madeAt, ...more },
  notebook,
});

test("an explorer is offered every earlier run of its own cell and notebook", () => {
  const own = [at("a", 5, { subject: "z" }), at("a", 1, {}, ["renamed.ipynb", "session"])];
  const others = [at("b", 2), at("a", 3, { position: 2 }), at("a", 4, {}, ["copy"]), at("a", 10)];
  const place = at("a", 9, {}, ["one.ipynb", "session"]);
  assert.deepEqual(predecessors(place, [...others, ...own].reverse(), ["a", "b"], []), own);
});

test("work with no cell goes to an explorer of its subject, unless it is still in use", () => {
  const all = [at("b", 1), at(null, 2), at(null, 3, { subject: "z" })];
  assert.deepEqual(predecessors(at("c", 9), all, ["c"], ["run 2"]), [all[0]]);
  assert.deepEqual(predecessors(at(null, 9), all, null, []), [all[1]]);
  assert.deepEqual(predecessors(at(null, 9), all, null, ["run 2"]), []);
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

test("between two frames a soft bound slides with its curve, and figures stay real", () => {
  const frameAt = (at: number, values: number[], profile: number[]) => {
    const lower = { at, value: at, text: `${at}` };
    const memberships = [{ values, lower, upper: null, missing: 0 }];
    return { objective: at, profile, flow: null, memberships } as Frame;
  };
  const early = frameAt(1, [0, 0.5, 1, 1, 1], [1, 0]);
  const late = frameAt(3, [0, 0, 0, 0.5, 1], [0, 1]);
  const { objective, profile, memberships } = between(early, late, 0.5, [[0, 1, 2, 3, 4]]);
  assert.deepEqual([objective, profile], [3, [0.5, 0.5]]);
  assert.deepEqual(memberships[0]?.lower, { at: 2, value: 3, text: "3" });
  assert.deepEqual(memberships[0]?.values, [0, 0, 0.5, 1, 1]);
  assert.deepEqual(between(early, late, 1, [[0, 1, 2, 3, 4]]), late);
});

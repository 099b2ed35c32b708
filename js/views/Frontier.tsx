/** Draws size against effect for rules like the one on show. A click puts one in its place. */

import { extent } from "d3-array";
import { scaleLinear, scaleLog } from "d3-scale";
import { useEffect, useState } from "preact/hooks";
import { percent, rowsOf } from "../format";
import { Button } from "../parts/Button";
import { Fold } from "../parts/Fold";
import { useSize } from "../parts/useSize";
import type { FrontierPoint, Frontier as Payload, Rule } from "../protocol";
import { useSession } from "../state/connection";
import { usePointed } from "../state/frontier";
import { useQuery } from "../state/queries";

const MARGIN = { top: 24, right: 16, bottom: 36, left: 52 };
const SHARES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1];
const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, Home: -99, End: 99 };

/** Its title is there before any rule, so that the page does not grow when the first one comes. */
export function Frontier({ rule }: { rule: Rule | undefined }) {
  const { results, status, isShared, kernelIsGone } = useSession();
  const [open, setOpen] = useState(false);
  // A busy kernel is about to change the rules, so the search waits for it.
  const question = open && rule && !status.busy ? { label: rule.label } : null;
  const [attempt, setAttempt] = useState(0);
  const version = [results.step, attempt];
  const { answer, problem, fresh } = useQuery("frontier", question, version, rule?.label);
  const hasCurve = answer !== null && answer.points.length > 1;
  const nothing = isShared
    ? "This page has no other sizes of it."
    : "No other size fits its locks.";
  return (
    <section class="sy-panel" tabIndex={-1} aria-label="Frontier" aria-busy={open && !fresh}>
      <div class="sy-title">
        <Fold open={open} onToggle={setOpen}>
          {rule ? `Frontier of ${rule.label}` : "Frontier"}
        </Fold>
        <span class="sy-aside">From few extreme rows to many mild ones</span>
      </div>
      {open && rule && (
        <div class="sy-frontier sy-at-rest-only">
          {hasCurve ? (
            <Curve frontier={answer} rule={rule} isCurrent={fresh} />
          ) : (
            <p class="sy-aside">
              {fresh ? (problem ?? nothing) : "Searching all sizes…"}{" "}
              {fresh && problem && !kernelIsGone && (
                <Button look="outlined" onClick={() => setAttempt(attempt + 1)}>
                  Search again
                </Button>
              )}
            </p>
          )}
        </div>
      )}
    </section>
  );
}

function Curve(props: { frontier: Payload; rule: Rule; isCurrent: boolean }) {
  const { frontier, rule, isCurrent } = props;
  const { send, status, isShared } = useSession();
  const [ref, { width, height }] = useSize();
  const [pointed, point] = usePointed();
  useEffect(() => () => point(null), [rule.label]);

  const { points, isRatio } = frontier;
  const neutral = Number(isRatio);
  const figures = points.flatMap(({ value, interval }) => [value, ...interval]);
  const [low = 0, high = 1] = extent([neutral, ...figures], (each) => each || neutral);
  const [right, base] = [width - MARGIN.right, height - MARGIN.bottom];
  const [least = 0, most = 1] = extent(points, ({ share }) => share);
  const x = scaleLog([least / 1.12, most * 1.12], [MARGIN.left, right]);
  const y = (isRatio ? scaleLog : scaleLinear)([low, high], [base, MARGIN.top]);
  const yOf = ({ value }: FrontierPoint) => y(value || neutral);
  const tickText = y.tickFormat(4, isRatio ? "~g" : undefined);
  const present = points.find(({ code }) => code === rule.code);
  const shown = points.find(({ code }) => code === pointed?.code) ?? present;
  const canTake = !isShared && !status.closed && !rule.liked;

  const step = (event: KeyboardEvent, from: number) => {
    const by = STEPS[event.key];
    if (by === undefined) return;
    event.preventDefault();
    const dots = ref.current?.querySelectorAll("button");
    dots?.[Math.min(Math.max(from + by, 0), points.length - 1)]?.focus();
  };
  return (
    <>
      <div class="sy-canvas" ref={ref}>
        {width > 0 && (
          <svg width={width} height={height} aria-hidden="true">
            <g class="sy-grid">
              {y.ticks(4).map((value) => (
                <g key={value} transform={`translate(0,${Math.round(y(value)) + 0.5})`}>
                  <line x1={MARGIN.left} x2={right} data-neutral={value === neutral} />
                  <text x={MARGIN.left - 6} dy="0.32em">
                    {tickText(value)}
                  </text>
                </g>
              ))}
            </g>
            {SHARES.filter((share) => x(share) >= MARGIN.left && x(share) <= right).map((share) => (
              <text key={share} class="sy-value" x={x(share)} y={base + 15}>
                {100 * share}%
              </text>
            ))}
            <polyline points={points.map((each) => `${x(each.share)},${yOf(each)}`).join(" ")} />
            {points.map(({ code, share, interval: [from, to], quoted }) => (
              <line
                key={code}
                class="sy-frontier-interval"
                visibility={quoted ? undefined : "hidden"}
                x1={x(share)}
                x2={x(share)}
                y1={y(from || low)}
                y2={y(to ?? high)}
              />
            ))}
          </svg>
        )}
        {points.map((each, index) => (
          <button
            key={each.code}
            type="button"
            class="sy-frontier-dot"
            style={{ left: `${x(each.share)}px`, top: `${yOf(each)}px` }}
            data-supported={each.supported === true}
            aria-current={each === present}
            aria-label={`${each.code}: ${percent(each.share)} of the rows, ${each.comparison}`}
            tabIndex={each === (shown ?? points[0]) ? 0 : -1}
            onPointerEnter={() => point(each)}
            onPointerLeave={() => point(null)}
            onFocus={() => point(each)}
            onBlur={() => point(null)}
            onKeyDown={(event) => step(event, index)}
            onClick={() =>
              canTake &&
              isCurrent &&
              each !== present &&
              send({ name: "edit", label: rule.label, rule: each.code })
            }
          />
        ))}
        <div class="sy-readout">↑ {frontier.title}</div>
        <div class="sy-chart-foot">
          <span>share of the rows →</span>
        </div>
      </div>
      {shown && <Reading point={shown} isPresent={shown === present} canTake={canTake} />}
    </>
  );
}

function Reading(props: { point: FrontierPoint; isPresent: boolean; canTake: boolean }) {
  const { phrases, size, share, comparison, quoted, coverage, supported } = props.point;
  const verdict = supported
    ? "Beyond chance"
    : supported === null
      ? "No verdict"
      : "Could be chance";
  return (
    <div class="sy-frontier-reading" aria-live="polite">
      <strong>{phrases.join(" and ")}</strong>
      <span>
        {rowsOf(size, share, useSession().table)}
        {coverage !== null && `, with ${percent(coverage)} of the total`}
      </span>
      <span>{comparison}</span>
      <span>
        {verdict}
        {quoted && ` (corrected 95% interval: ${quoted})`}
      </span>
      <span class="sy-aside">
        {props.isPresent
          ? "This is the present rule. Point at a dot to preview another. Filled dots are beyond chance."
          : props.canTake && "Click, or press Enter, to take this rule."}
      </span>
    </div>
  );
}

/** Draws the path from the earlier figure to the later one, through each rule's mix and rate. */

import { cumsum, extent } from "d3-array";
import { format } from "d3-format";
import { scaleLinear } from "d3-scale";
import type { ComponentChildren } from "preact";
import { Badge, painted } from "../parts/Badge";
import type { Waterfall as Payload } from "../protocol";
import { useSession } from "../state/connection";
import { useMove } from "../state/preview";

interface Props {
  waterfall: Payload;
  shown: string | null;
  children: ComponentChildren;
}

export function Waterfall({ waterfall, shown, children }: Props) {
  const { rules } = useSession().results;
  const move = useMove();
  const { title, periods, rateName, isPercentage, decimals, ends, steps } =
    move?.preview?.waterfall ?? waterfall;
  const [first, last] = ends;
  // A step depends on the rules before it, so a move changes its own step and every later one.
  const firstUnknown =
    move && !move.preview ? rules.findIndex(({ label }) => label === move.label) : steps.length;
  const path = [...cumsum([first, ...steps.flatMap(({ mix, rate }) => [mix, rate])])];
  const x = scaleLinear(extent(path) as [number, number], [0, 100]);
  const text = (figure: number, sign = "") => {
    const digits = format(`${sign},.${decimals}~f`)(isPercentage ? 100 * figure : figure);
    return digits.replace(/^[+−]0$/, "0") + (isPercentage && !sign ? "%" : "");
  };
  const bar = (kind: string, from = 0, to = 0) => (
    <span
      data-kind={kind}
      style={{ left: `${x(Math.min(from, to))}%`, width: `${Math.abs(x(to) - x(from))}%` }}
    />
  );
  const end = (period: string, figure: number) => (
    <tr class="sy-waterfall-end">
      <th scope="row" title={period}>
        {period}
      </th>
      <td class="sy-waterfall-bars">{bar("end", figure, figure)}</td>
      <td />
      <td />
      <td>{text(figure)}</td>
    </tr>
  );

  return (
    <section class="sy-panel sy-density sy-waterfall" tabIndex={-1} aria-label="Waterfall">
      <div class="sy-title">
        <span title={title}>Why {title} changed</span>
        {children}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div class="sy-waterfall-scroll" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <td />
              <td />
              <th title="The group grew or shrank">
                <span class="sy-key">mix</span>
              </th>
              <th title="The group’s own figure changed">
                <span class="sy-key">{rateName}</span>
              </th>
              <th>{isPercentage ? "points" : "in all"}</th>
            </tr>
          </thead>
          <tbody>
            {end(periods[0], first)}
            {steps.map(({ mix, rate }, index) => {
              const rule = rules[index];
              const [from, through, to] = path.slice(2 * index);
              return (
                <tr
                  key={rule?.label ?? ""}
                  data-label={rule?.label}
                  data-current={rule !== undefined && rule.label === shown}
                  data-unknown={index >= firstUnknown}
                  style={painted(rule?.colour ?? "var(--sy-muted)")}
                >
                  <th scope="row" title={rule?.code}>
                    {rule ? <Badge label={rule.label} /> : rules.length ? "The rest" : "All rows"}
                  </th>
                  <td class="sy-waterfall-bars">
                    {bar("mix", from, through)}
                    {bar("rate", through, to)}
                  </td>
                  <td>{text(mix, "+")}</td>
                  <td>{text(rate, "+")}</td>
                  <td>{text(mix + rate, "+")}</td>
                </tr>
              );
            })}
            {end(periods[1], last)}
          </tbody>
        </table>
      </div>
    </section>
  );
}

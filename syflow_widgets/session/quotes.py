"""A rule's figures as text, for the report and the explorer."""

import math
from dataclasses import replace
from typing import TypedDict

from syflow_widgets.charts.formatting import (
    level_name,
    number,
    p_value,
    percent,
    spread_of,
    value_formatter,
)
from syflow_widgets.rules import Rule
from syflow_widgets.session.state import State
from syflow_widgets.session.subgroup import Subgroup
from syflow_widgets.stats.intervals import Estimate
from syflow_widgets.table import JointTarget, Target


class FigureTable(TypedDict):
    """One column of the target.

    Attributes:
        sides: Rows of a name, the subgroup's figure and the rest's. The first has the headings.
        contrasts: Rows of a name, a figure and a remark on it.
    """

    sides: list[tuple[str, str, str]]
    contrasts: list[tuple[str, str, str]]


def shown_columns(state: State, subgroup: Subgroup) -> list[Target]:
    """The target, or those of its columns in which the subgroup differs most."""
    target = state.table.target
    if not isinstance(target, JointTarget):
        return [target]
    from syflow_widgets.charts.joint import divergent_columns  # Loads SciPy.

    chosen = divergent_columns(target, [subgroup._rows]) if target.parts else []
    return [target.complete_parts[j] for j in chosen]


def figure_table(state: State, subgroup: Subgroup, column: Target) -> FigureTable:
    evaluator, claim = state.evaluator, subgroup._claim
    sides, seen, unseen = (
        replace(each, target=column) for each in (evaluator.sides(claim), *evaluator.parts(claim))
    )
    figures = sides.summary() | sides.details()
    others = f"Rest of {subgroup._baseline}" if subgroup._baseline else "All other rows"
    rows = [(column.name, f"In {subgroup.label}", others)]
    if column.classes or column.is_zero_or_one:
        name = level_name(figures.get("class", 1))
        own, rest = (percent(sides.level(x), 1) for x in (sides.mask, sides.among & ~sides.mask))
        rows.append((f"Share that is {name}", own, rest))
        subject, factor, spread, whole = "Difference, in points", 100, 10.0, f"all that are {name}"
    else:
        text, spread = value_formatter(column), spread_of(column.values[column.known])
        unit = "days" if column.holds_dates else column.unit
        rows += [
            (x.capitalize(), text(figures[x]), text(figures[f"rest_{x}"]))
            for x in ("median", "mean")
        ]
        rows.append(
            (
                "Standard deviation",
                number(figures["std"], spread),
                number(figures["rest_std"], spread),
            )
        )
        subject, factor, whole = "Difference in means" + f", in {unit}" * bool(unit), 1, "the total"

    def with_interval(name: str, estimate: Estimate) -> tuple[str, str, str]:
        value, low, high = (number(factor * each, spread) for each in estimate)
        return name, value, "" if math.isnan(estimate.low) else f"(95%: {low} to {high})"

    contrasts = [with_interval(subject, sides.difference())]
    if evaluator.split.unit:
        compared = seen.compared_class()
        of_class = (
            ""
            if compared == sides.compared_class()
            else f", for {level_name(column.classes[compared])}"
        )
        name = f"On held-out rows alone{of_class}"
        contrasts.append(with_interval(name, unseen.difference(compared, guarded=True)))
    if not math.isnan(figures.get("lift", math.nan)):
        contrasts.append(("Lift", f"{figures['lift']:.2f}", "times that of all rows"))
        contrasts.append(("Coverage", percent(figures["coverage"]), f"of {whole}"))
    return {"sides": rows, "contrasts": contrasts}


def other_baselines(state: State, subgroup: Subgroup) -> list[str]:
    """A sentence for each comparison of a nested rule, besides the one that it is tested on."""
    baselines, sentences = {"all other rows": Rule()}, []
    if parent := state.parent_of(subgroup.label):
        baselines[f"the rest of {parent.label}"] = parent.rule
    for name, within in baselines.items():
        claim = subgroup._claim._replace(within=within)
        if claim != subgroup._claim and (finding := state.evaluator.finding(claim)):
            p = state.evaluator.p_value(claim)
            test = "" if p is None else f" (p {p_value(p)} on held-out rows)"
            sentences.append(f"Compared with {name}, {finding.clause('those')}{test}.")
    return sentences


def levels_without(subgroup: Subgroup) -> list[str]:
    """For each condition, the mean or the rate of the rule without it. Blank for a joint target."""
    target, without = subgroup._evaluator.split.table.target, subgroup.contributions()
    if isinstance(target, JointTarget):
        return [""] * len(without)
    if target.classes or target.is_zero_or_one:
        sides = subgroup._evaluator.sides(subgroup._claim)
        name = "" if target.is_zero_or_one else level_name(target.classes[sides.compared_class()])
        rates = without[f"{sides.level_name}_without"]
        return [f"{percent(rate, int(rate < 0.1))} {name}".strip() for rate in rates]
    text = value_formatter(target)
    return [f"mean {text(mean)}" for mean in without["mean_without"]]

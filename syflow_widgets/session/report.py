"""Gathers what the report says of a session. The report is one page, with no script or request."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

from syflow_widgets.charts.pictures import Picture, in_each_arm, joint_target, picture_of
from syflow_widgets.charts.plot import ALL_ROWS, GREY, colour_of
from syflow_widgets.charts.waterfall import Step, waterfall_spans
from syflow_widgets.questions import Effect, reporting
from syflow_widgets.session import figures
from syflow_widgets.session.charts import baseline_of, example_images
from syflow_widgets.session.code import chosen_options
from syflow_widgets.session.contributions import levels_without
from syflow_widgets.session.overall import forests
from syflow_widgets.session.overlaps import meaning_of
from syflow_widgets.session.result import Result
from syflow_widgets.session.running import running_totals
from syflow_widgets.session.state import State, Timeline
from syflow_widgets.session.verdicts import NOTHING_SUPPORTED, WORDS
from syflow_widgets.table import JointTarget, Table


class Section(NamedTuple):
    """Charts, and beside them the table of the same figures."""

    figures: list[Any]
    table: figures.FigureTable | None


def report_html(
    timeline: Timeline, title: str | None = None, comments: Mapping[str, str] | None = None
) -> str:
    """Return the report: the rules with their evidence and charts, overlaps, options and notes."""
    from syflow_widgets.charts.report import (
        forest_figure,
        render_report,
    )  # Altair is slow to import.

    state = timeline.present
    headline = state.headline
    if not isinstance(title, str | None):
        raise TypeError(f"title is text, not {title!r}.")
    if not isinstance(comments, Mapping | None):
        raise TypeError('comments maps a rule\'s label to your words on it, as in {"A": "…"}.')
    remarks = {state.entry(which).label: str(text) for which, text in (comments or {}).items()}
    table, (covered, covered_share) = state.table, state.coverage
    pictures = cache(partial(picture_of, state.question))
    return render_report(
        title=title or f"Subgroups of {table.target.name}",
        comments=remarks,
        options=[f"{name}={value}" for name, value in chosen_options(state)],
        unused=_unused(state.table),
        steps=_steering(timeline),
        disliked=state.disliked,
        adjusted=table.adjusted,
        n_rows=table.counted_rows,
        uncovered=table.counted_rows - covered,
        uncovered_share=1 - covered_share,
        by_weight=" by weight" * (table.target.weights is not None),
        question=headline,
        waterfall=_waterfall(state),
        running=running_totals(state),
        budget=state.budget if state.options.budget else None,
        forests=forest_figure(own) if (own := forests(state)) else None,
        held_out=state.evaluator.held_out_rows if state.evaluator.split.unit else 0,
        nothing_supported=NOTHING_SUPPORTED * state.has_only_leads,
        groups=table.groups,
        reserved=table.whole.n_rows - table.n_rows,
        removed=len(state.retired) + state.untraced,
        gamma=state.options.gamma,
        rules=[_rule(state, result, pictures) for result in state.results.values()],
        overlaps=[(*pair, meaning_of(state, *pair)) for pair in state.overlaps],
        dropped=[name for name in state.dropped if name not in table.adjusted],
        notes=state.notes,
    )


def _waterfall(state: State) -> list[Step]:
    if not (change := state.question.contrast.breakdown):
        return []
    name = change.rate_name
    table, (first, last) = figures.breakdown_table(state), change.ends(change.whole)
    parts = [
        (None if rule is None else label, rule or "The rest", f"{own} (mix {mix}, {name} {rate})")
        for label, rule, (own, mix, rate) in zip(
            table.index,
            [*table["rule"].iloc[:-1], None],
            table[["contribution", "mix", "rate"]].map(change.signed).to_numpy(),
            strict=True,
        )
    ]
    ends = [(None, x, change.text(y)) for x, y in zip(change.periods, (first, last), strict=True)]
    spans = waterfall_spans(first, table[["mix", "rate"]].to_numpy())
    return [Step(*line, own) for line, own in zip([ends[0], *parts, ends[1]], spans, strict=True)]


def _unused(table: Table) -> dict[str, list[str]]:
    """Return the columns that are not features, grouped by the reason."""
    reasons: dict[str, list[str]] = {}
    for name, note in table.unused.items():
        # A note on one column reads "Set aside 'x': the reason. Some advice."
        reason = (
            note.removeprefix(f"Set aside {name!r}: ").removeprefix("It is ").partition(". ")[0]
        )
        reasons.setdefault(reason.rstrip("."), []).append(name)
    reasons.pop("the target", None)
    return reasons


def _steering(timeline: Timeline) -> list[str]:
    """Return the steps that led to the present state, if any did more than search."""
    states = (timeline.states[j] for j in timeline.branch[1:] if j <= timeline.position)
    return [state.step for state in states] if timeline.present.edited else []


def _rule(state: State, result: Result, pictures: Callable[[Effect], Picture]) -> dict[str, Any]:
    contributions = state.subgroup(result.label).contributions()
    contributions["level"] = levels_without(state.evaluator, result)
    contributions["holds"] = contributions["supported"].astype(object).map(WORDS).fillna("–")
    return {
        "subgroup": state.subgroup(result.label),
        "words": state.in_words(result.claim.rule),
        "finding": result.finding.clause(result.others) if result.finding.figures else "",
        "baselines": figures.other_baselines(state, result),
        "verdict": result.verdict,
        "extent": result.extent,
        "share": result.share,
        "baseline": result.baseline,
        "effect_name": reporting.strength_name(state.question, result.claim.goal),
        "contributions": contributions.to_dict("records"),
        "sections": _sections(state, result, pictures),
    }


def _sections(state: State, result: Result, pictures: Callable[[Effect], Picture]) -> list[Section]:
    """Return a section for each column that is shown and each arm, led by any joint chart."""
    choice, joint = state.evaluator.choice(result.claim), joint_target(state.question)
    if joint and joint.image_shape:
        table = figures.figure_table(state, result, choice.levels[0])
        return [Section([_images(state, joint, result)], table)]
    sections = [Section([_contours(state, joint, result)], None)] if joint and joint.columns else []
    shown = figures.shown_columns(state, result) or choice.levels
    for column in dict.fromkeys(effect.column for effect in shown):
        effects = in_each_arm(state.question, choice.levels[column or 0])
        sections += _sections_of_arms(state, result, [*map(pictures, effects)])
    return sections


def _sections_of_arms(state: State, result: Result, pictures: list[Picture]) -> list[Section]:
    """Return the sections of one column, on one scale. The first is of the arm that was tested."""
    from syflow_widgets.charts.report import plot_figure

    sides = state.evaluator.sides(result.claim)
    sections: list[Section] = []
    plots = [picture.plots(sides, result.label, result.others) for picture in pictures]
    top = max(plot.peak for own in plots for plot in own)
    for picture, own in zip(pictures, plots, strict=True):
        table = figures.figure_table(state, result, picture.effect)
        sections.append(Section([plot_figure(x._replace(top=top)) for x in own], table))
    if close_up := pictures[0].close_up(sides, result.label):
        sections[0].figures.append(plot_figure(close_up))
    return sections


def _contours(state: State, target: JointTarget, result: Result) -> Any:
    from syflow_widgets.charts.joint import divergent_columns
    from syflow_widgets.charts.report import contour_figure

    mask, label = state.mask(result.rule), result.label
    across, up = (target.complete_parts[j] for j in divergent_columns(target, [mask])[:2])
    name, others = baseline_of(result, state.evaluator) or (ALL_ROWS, target.known)
    return contour_figure(across, up, {label: (colour_of(label), mask), name: (GREY, others)})


def _images(state: State, target: JointTarget, result: Result) -> Any:
    from syflow_widgets.charts.density import named_draws
    from syflow_widgets.charts.joint import mean_image, pixel_range
    from syflow_widgets.charts.report import images_figure

    span = pixel_range(target)
    name, others = baseline_of(result, state.evaluator) or (ALL_ROWS, target.known)
    images = {f"Mean of {name}": mean_image(target, others, span)}
    if (rows := state.mask(result.rule) & target.known).any():
        images[f"Mean of {result.label}"] = mean_image(target, rows, span)
        images |= named_draws(target, example_images(result, state.evaluator), span)
    return images_figure(images)

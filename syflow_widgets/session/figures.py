"""A session’s results as tables: frames for Python, and lines of text for the views."""

import math
from typing import Any, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from syflow_widgets.questions import Choice, Effect, Sides, presentation_of, reporting
from syflow_widgets.questions.terms import Figure, Quote
from syflow_widgets.rules import Rule
from syflow_widgets.search.alternatives import find_alternatives
from syflow_widgets.session.confirmation import Confirmation
from syflow_widgets.session.contributions import named_for
from syflow_widgets.session.evaluator import Claim, Evaluator
from syflow_widgets.session.result import Result
from syflow_widgets.session.state import Entry, State
from syflow_widgets.stats.decomposition import breakdown
from syflow_widgets.stats.overlap import jaccard
from syflow_widgets.table import JointTarget
from syflow_widgets.table.formatting import p_value

HELD_OUT, CORRECTED = "On held-out rows alone", "Corrected for the choice of rule"

Record: TypeAlias = dict[str, Any]
Line: TypeAlias = tuple[str, str, str]


class FigureTable(TypedDict):
    """One column of the target.

    Attributes:
        sides: Rows of a name, the subgroup's figure and the rest's. The first has the headings.
        contrasts: Rows of a name, a figure and a remark on it, for the difference to quote.
        more: Such rows for all further figures, which a reader unfolds.
    """

    sides: list[tuple[str, str, str]]
    contrasts: list[tuple[str, str, str]]
    more: list[tuple[str, str, str]]


def rule_table(state: State, rows: Evaluator, verdicts: list[bool | None]) -> pd.DataFrame:
    """Return the frame of `to_frame()`. `verdicts` say which rules are supported on these rows."""
    is_nested, is_fresh = any(x.parent for x in state.subgroups), rows is not state.evaluator
    records = [
        _record(state, rows, result.claim, result, supported)
        | (_baselines(state, rows, result) if is_nested else {})
        | ({} if is_fresh else _confirmed(result))
        for result, supported in zip(state.results.values(), verdicts, strict=False)
    ]
    # With no rule, the columns are those that one would have.
    blank = Claim(Rule(), Rule(), state.options.goal)
    named = records or [_record(state, rows, blank, None, None)]
    columns = [*dict.fromkeys(name for record in named for name in record)]
    labels = pd.Index([*state.results], name="label")
    types = {"p_value": float, "supported": "boolean", "confirmed": "boolean"}
    table = pd.DataFrame(records, labels, columns).astype(types)  # type: ignore[arg-type]
    rules = [entry.rule for entry in state.entries]
    added = np.diff([rows.extent(rules[:count], of_any=True)[0] for count in range(len(rules) + 1)])
    table = table.copy()  # This joins the columns, which pandas warns of if many lie apart.
    table.insert(columns.index("share") + 1, "added", added)
    return table


def brief_table(state: State, table: pd.DataFrame) -> pd.DataFrame:
    """The figure, the rest's, and the difference on the best evidence that there is."""
    claim = next(iter(state.claims.values()), Claim(Rule(), Rule(), state.options.goal))
    choice = state.evaluator.choice(claim)
    level = choice.levels[choice.tested.column or 0]
    sides = state.evaluator.sides(claim).of_column(level.column)
    figure = presentation_of(sides.question).leading(sides, level._replace(column=None))
    names, quoted = [figure, f"rest_{figure}"], []
    if state.confirmations:
        names += [f"confirmed_{name}" for name in ("difference", "low", "high")]
    else:
        are_held_out = [*map(state.is_held_out, state.entries)]
        names += ["heldout_difference", "heldout_low", "heldout_high"] * any(are_held_out)
        if not (are_held_out and all(are_held_out)):
            names.append("difference")
            (difference,) = named_for(sides, {"difference": None})
            plain, tested = table[[difference, "estimate"]].to_numpy(float).T
            is_other = not np.allclose(plain, tested, atol=0, equal_nan=True)
            quoted = [*["tested", "estimate"] * is_other, "corrected_low", "corrected_high"]
    names = [name for name in named_for(sides, dict.fromkeys(names)) if name in table]
    verdict = "confirmed" if state.confirmations else "supported"
    arms = [x for x in named_for(sides, {"arm": None}) if len(sides.question.contrast.arms) > 1]
    return table[["rule", "size", *arms, *names, *quoted, verdict]]


def confirmation(
    state: State, rows: Evaluator, is_reserve: bool, claim: Claim, verdict: bool | None
) -> Confirmation:
    choice, p = rows.choice(claim), rows.p_value(claim, True)
    figures = {
        name.replace("heldout_", "confirmed_"): float(value)
        for name, value in _held_out_record(rows, claim).items()
        if not name.startswith("heldout_class")
    }
    figures["confirmed_p_value"] = math.nan if p is None else p
    unseen, adjusted = rows.held_out(claim), tuple(map(str, state.table.adjusted))
    lines = map(_line, _quotes(unseen, choice, choice.levels[choice.tested.column or 0]))
    count, is_doubted = int(rows.question.target.known.sum()), bool(verdict and rows.doubt(claim))
    return Confirmation(
        claim, adjusted, is_reserve, count, verdict, is_doubted, (*figures.items(),), (*lines,)
    )


def _confirmed(result: Result) -> Record:
    figures = result.confirmation.figures if result.confirmation else ()
    return dict(figures)


def overlap_table(state: State) -> pd.DataFrame:
    rows = [(a, b, each.size, each.jaccard, each.kind) for a, b, each in state.overlaps]
    return pd.DataFrame(rows, columns=["a", "b", "size", "jaccard", "kind"])


def breakdown_table(state: State) -> pd.DataFrame:
    if not (change := state.question.contrast.breakdown):
        raise ValueError("breakdown() splits a change. Name its periods in change= first.")
    parts = state.evaluator.parts([entry.rule for entry in state.entries])
    mix, rate = breakdown(parts, change.is_total).T
    shares = parts[:, ::2] / parts[:, ::2].sum(axis=0)
    ends = np.array([*map(change.ends, parts)])
    columns = {"rule": [*(str(entry.rule) for entry in state.entries), None]}
    figures = {"contribution": mix + rate, "mix": mix, "rate": rate}
    figures |= dict(zip(("share_before", "share_after"), shares.T, strict=True))
    figures |= dict(zip(("before", "after"), ends.T, strict=True))
    labels = pd.Index([*(entry.label for entry in state.entries), "rest"], name="label")
    return pd.DataFrame({**columns, **figures}, labels)


def _record(
    state: State, rows: Evaluator, claim: Claim, result: Result | None, supported: bool | None
) -> Record:
    sides, choice = rows.sides(claim), rows.choice(claim)
    question, merit = rows.question, rows.merit(claim.rule, claim.goal.objective)
    summary: Record = {}
    for effect in choice.levels:
        own = sides.of_column(effect.column)
        summary |= named_for(own, _summary(own, effect))
    if sides.question.columns != [question]:
        summary |= {
            x.key: x.value
            for x in presentation_of(question).outcome.details(sides, choice.tested.measure)
        }
    tested, is_held_out = (
        sides.of_column(choice.tested.column).question,
        _is_unseen(state, rows, result),
    )
    held_out = _held_out_record(rows, claim) if is_held_out or state.evaluator.split.unit else {}
    corrected = reporting.quote_tested(sides, choice, rows.corrected(claim)).estimate
    return {
        "rule": str(claim.rule),
        "size": merit.size,
        "share": rows.extent([claim.rule])[1],
        **summary,
        "kl": merit.kl,
        "score": merit.score(state.options.gamma),
        "p_value": rows.p_value(claim, is_held_out),
        "supported": supported,
        "confirmed": result and result.confirmed,
        "origin": result and state.entry(result.label).origin,
        "parent": result and state.subgroup(result.label).parent,
        "tested": presentation_of(tested).tested_name(choice.tested),
        **reporting.quote_tested(sides, choice).estimate.named("estimate"),
        "corrected_low": corrected.low,
        "corrected_high": corrected.high,
        **(held_out if is_held_out else dict.fromkeys(held_out, math.nan)),
        "known": rows.known(claim),
        **({} if (groups := rows.groups_in(claim)) is None else {"groups": groups}),
    }


def _is_unseen(state: State, rows: Evaluator, result: Result | None) -> bool:
    """Whether a rule is tested on rows that had no part in choosing it: fresh or held-out ones."""
    return rows is not state.evaluator or bool(result and result.is_held_out)


def _held_out_record(rows: Evaluator, claim: Claim) -> Record:
    unseen, choice = rows.held_out(claim), rows.choice(claim)
    record: Record = {}
    for effect in choice.levels:
        own = unseen.of_column(effect.column)
        record |= named_for(own, _held_out(own, effect))
    return record | reporting.quote_tested(unseen, choice).estimate.named("heldout_estimate")


def _summary(sides: Sides, effect: Effect) -> Record:
    shown, effect = presentation_of(sides.question), effect._replace(column=None)
    record: Record = {}
    for own, rest in _twins(sides, effect):
        record |= {own.key: own.value, f"rest_{own.key}": rest.value}
    for quote in shown.quotes(sides, effect):
        record |= quote.estimate.named(quote.key)
    return record | {each.key: each.value for each in shown.details(sides, effect)}


def _held_out(unseen: Sides, effect: Effect) -> Record:
    shown, effect = presentation_of(unseen.question), effect._replace(column=None)
    record: Record = {}
    for quote in shown.quotes(unseen, effect):
        named = quote.estimate.named(f"heldout_{quote.key}")
        record |= {name.replace("_difference_", "_"): value for name, value in named.items()}
    if len(classes := unseen.question.trained.target.classes) > 2:
        record["heldout_class"] = classes[effect.measure.codes[0]]  # type: ignore[attr-defined]
    return record


def _twins(sides: Sides, effect: Effect) -> list[tuple[Figure, Figure]]:
    """Return each figure of the subgroup, paired with that of the rest."""
    own, rest = (presentation_of(x.question).figures(x, effect) for x in (sides, sides.opposite))
    return [*zip(own, rest, strict=True)]


def _baselines(state: State, rows: Evaluator, result: Result) -> Record:
    """Return a rule's comparisons with all other rows, and with the rest of its parent."""
    claim, parent = result.claim, state.parent_of(result.label)
    record: Record = {"baseline": result.baseline}
    for prefix, within in (("overall", Rule()), ("parent", parent.rule if parent else claim.rule)):
        other = claim._replace(within=within)
        for effect in rows.choice(claim).levels:  # Its own, so that all are of one class.
            sides, effect = rows.sides(other).of_column(effect.column), effect._replace(column=None)
            rest = presentation_of(sides.question).rest_average(sides, effect)
            quotes = presentation_of(sides.question).quotes(sides, effect)
            difference = next(x.estimate.value for x in quotes if x.key == "difference")
            value = rest.value if sides.rows[1].any() else math.nan
            record |= named_for(
                sides, {f"{prefix}_rest_{rest.key}": value, f"{prefix}_difference": difference}
            )
        p = rows.p_value(other, _is_unseen(state, rows, result))
        record[f"{prefix}_p_value"] = np.nan if p is None else p
    return record


def shown_columns(state: State, result: Result) -> list[Effect]:
    """The levels of the target, or of those of its columns in which the subgroup differs most."""
    target, choice = state.table.target, state.evaluator.choice(result.claim)
    if not isinstance(target, JointTarget):
        return [*choice.levels]
    from syflow_widgets.charts.joint import divergent_columns  # Loads SciPy.

    chosen = divergent_columns(target, [state.mask(result.rule)]) if target.columns else []
    first = [] if choice.tested.column is None else [choice.tested.column]
    return [choice.levels[j] for j in dict.fromkeys([*first, *chosen])]


def _quotes(sides: Sides, choice: Choice, level: Effect) -> list[Quote]:
    own, tested = sides.of_column(level.column), reporting.quote_tested(sides, choice)
    is_its_own = tested.title and choice.tested.column in (None, level.column)
    quotes = presentation_of(own.question).quotes(own, level._replace(column=None))
    return [tested, *quotes] if is_its_own else quotes


def figure_table(state: State, result: Result, level: Effect) -> FigureTable:
    evaluator, claim = state.evaluator, result.claim
    choice, effect = evaluator.choice(claim), level._replace(column=None)
    sides, unseen = evaluator.sides(claim).of_column(level.column), evaluator.held_out(claim)
    others = f"Rest of {result.baseline}" if result.baseline else "All other rows"
    has_arms = len(sides.question.contrast.arms) > 1
    heading = presentation_of(sides.question).panel_name(level) if has_arms else sides.target.name
    lines: list[Line] = [(heading, f"In {result.label}", others)]
    lines += [(own.title, own.text, rest.text) for own, rest in _twins(sides, effect) if own.title]
    details = [x for x in presentation_of(sides.question).details(sides, effect) if x.title]
    contrasts = [(x.title or "", x.text, "") for x in details if not x.remark]
    is_tested = choice.tested.column in (None, level.column) and choice.tested.arm == level.arm
    confirmed = result.confirmation if is_tested else None
    held_out = _quotes(unseen, choice, level) if result.is_held_out else []
    corrected = reporting.quote_tested(evaluator.sides(claim), choice, evaluator.corrected(claim))
    quotes = _quotes(evaluator.sides(claim), choice, level)
    leading = "estimate" if any(each.key == "estimate" for each in quotes) else "difference"
    more: list[Line] = []
    for place, quote in enumerate(quotes):
        own_lines = [_line(quote)]
        is_corrected = quote.estimate.value == corrected.estimate.value
        if held_out:
            own_lines.append(_line(held_out[place]._replace(title=HELD_OUT)))
        elif is_corrected and not math.isnan(corrected.estimate.low):
            ends = " to ".join(map(quote.text, corrected.estimate[1:3]))
            own_lines.append((CORRECTED, ends, "(the 95% interval to quote)"))
        if held_out and quote.key == "estimate":
            figures = reporting.finding(unseen, choice).figures
            own_lines.append(("Its figures on held-out rows", figures or "–", ""))
        if confirmed and place < len(confirmed.lines):
            own_lines.append((f"On {confirmed.where}", *confirmed.lines[place][1:]))
        (contrasts if is_corrected or quote.key == leading else more).extend(own_lines)
    more += [(x.title or "", x.text, x.remark) for x in details if x.remark]
    return {"sides": lines, "contrasts": contrasts, "more": more}


def _line(quote: Quote) -> Line:
    value, low, high = map(quote.text, quote.estimate[:3])
    return (
        quote.title or "",
        value,
        "" if math.isnan(quote.estimate.low) else f"(95%: {low} to {high})",
    )


def other_baselines(state: State, result: Result) -> list[str]:
    """Return a sentence for each comparison of a nested rule, but the one that it is tested on."""
    baselines, sentences = {"all other rows": Rule()}, []
    if parent := state.parent_of(result.label):
        baselines[f"the rest of {parent.label}"] = parent.rule
    for name, within in baselines.items():
        claim = result.claim._replace(within=within)
        if claim != result.claim and (finding := state.evaluator.finding(claim)).figures:
            p = state.evaluator.p_value(claim, result.is_held_out)
            kind = "held-out" if result.is_held_out else "corrected"
            test = "" if p is None else f" ({kind} p {p_value(p)})"
            sentences.append(f"Compared with {name}, {finding.clause('those')}{test}.")
    return sentences


DEFAULT_ALTERNATIVES = 3


def alternatives_to(entry: Entry, state: State, most: int) -> pd.DataFrame:
    free = state.table.searched(state.dropped)
    split, rows = state.evaluator.split, []
    found = [*find_alternatives(split, entry.rule, free, state.options.max_levels, most)]
    state.evaluator.count(found, ())
    for rule in found:
        merit = state.evaluator.merit(rule, entry.goal.objective)
        shared = jaccard(state.mask(rule), state.mask(entry.rule))
        rows.append((str(rule), merit.size, shared, merit.score(state.options.gamma)))
    return pd.DataFrame(rows, columns=["rule", "size", "jaccard", "score"])

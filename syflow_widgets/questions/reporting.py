"""A question's answers in words and figures, put together from its parts' presentations."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from syflow_widgets.questions.catalogue import policy_of, presentation_of
from syflow_widgets.questions.estimators import Question, Sides, remembered
from syflow_widgets.questions.overall import overall_effects
from syflow_widgets.questions.terms import Choice, Finding, Goal, Quote
from syflow_widgets.stats.estimates import Estimate
from syflow_widgets.stats.target_bins import TargetBins
from syflow_widgets.table.formatting import all_of
from syflow_widgets.table.notes import listed

COVARIATE_QUANTILES = np.arange(1, 8) / 8


@remembered
def headline(question: Question, positive: Hashable) -> str:
    """Return what a reader must know before any rule. The first call may fit models."""
    shown, names = presentation_of(question), question.adjustment.names
    sentences = [shown.headline([*map(presentation_of, question.columns)], positive)]
    if names:
        sentences.append(
            f"Each rule is set against rows that are alike in {all_of(names, len(names))}."
        )
    return " ".join(filter(None, [*sentences, shown.outcome.headline]))


def is_fitted(question: Question) -> bool:
    """Whether the `headline` and the notes can be read at no cost."""
    return bool(vars(question).get("_headline_answers"))


def doubted_features(question: Question, positive: Hashable) -> list[str]:
    """Return the features that a treatment's overall effect hangs on."""
    return [*{name: None for x in overall_effects(question, positive) for name in x.movers}]


def notes(question: Question, positive: Hashable) -> list[str]:
    """Return the notes that come from the question's models."""
    own = presentation_of(question).notes
    if not (names := doubted_features(question, positive)):
        return own
    doubt = (
        f"Holding {listed(names, len(names))} equal changes the overall effect, or leaves few rows "
        "to compare. That is right only for columns that "
        f"{question.contrast.input.name!r} cannot have affected. Name any others in ignore=, or "
        "pass randomized=True if it was drawn at random."
    )
    return [doubt, *own]


def finding(sides: Sides, choice: Choice) -> Finding:
    """Return what these rows show. The verdict says whether chance could explain it."""
    own, estimate = sides.of_column(choice.tested.column), sides.estimate(choice.tested)
    given = all_of(sides.question.adjustment.names)
    if math.isnan(estimate.value):
        words = sides.refusal and f"cannot be tested, since {sides.refusal}"
        return Finding(sides.target.name, words=words)
    sign = int(np.sign(estimate.value))
    finding = presentation_of(own.question).finding(own, choice.tested, estimate, sign)
    return finding._replace(given=given)


def quote_tested(sides: Sides, choice: Choice, estimate: Estimate | None = None) -> Quote:
    """Return the tested estimate, or the one given, as it is shown.

    It has no title if it repeats another figure.
    """
    effect, own = choice.tested, presentation_of(sides.of_column(choice.tested.column).question)
    estimate = effect.measure.displayed(estimate or sides.estimate(effect))
    title = f"Difference in {own.tested_name(effect)}"
    quote = own.quote("estimate", estimate, title, effect)
    return quote._replace(title=None) if effect in choice.levels else quote


def strength_name(question: Question, goal: Goal) -> str:
    """Return the name of what `searching.strength` gives."""
    if policy_of(question).divergence(question.everyone, goal) is not None:
        return "KL"
    name = presentation_of(question).label(question.effects(goal)[0])
    return f"the shift of its {name}, in standard deviations"


def shown_bins(question: Question, bins: TargetBins) -> TargetBins:
    """Return the target's bins, cut further by what else its chart depends on."""
    shown = presentation_of(question)
    covariates = [
        *shown.outcome.covariates(),
        *shown.covariates(),
        *question.adjustment.predictions(),
    ]
    if not covariates:
        return bins
    known, codes = question.target.known, bins.codes.astype(np.int64)
    own = codes[known]
    for values in (each[known] for each in covariates):
        cuts = np.unique(values)
        cuts = cuts if len(cuts) <= 12 else np.quantile(values, COVARIATE_QUANTILES)
        own = pd.factorize(own * (len(cuts) + 1) + cuts.searchsorted(values))[0]
    codes[known] = own
    return TargetBins(int(own.max()) + 1, codes, None, is_ordered=False)

"""Puts conditions, options and verdicts in plain words."""

import re

from syflow_widgets.rules import Condition, Interval, Levels, Missing
from syflow_widgets.search.request import Trace
from syflow_widgets.session.result import Result
from syflow_widgets.table import CategoricalFeature, Feature
from syflow_widgets.table.formatting import either, exact, level_name
from syflow_widgets.table.ordered import OrdinalFeature
from syflow_widgets.widgets.payloads import Evidence

LEVELS_LISTED = 6
OPTION_NAMES = {
    "objective": "Subgroups differ in",
    "direction": "Look for targets that are",
    "positive": "The class in question",
    "gamma": "Size of subgroups",
    "min_size": "Smallest subgroup",
    "max_size": "Largest subgroup",
    "max_conditions": "Longest rule",
    "max_levels": "Longest list",
}
_OPTION = "|".join(OPTION_NAMES)
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?")


def read_number(text: str) -> int | float | None:
    """Parse a number as the page or Python prints it. Return None if it is no number."""
    text = text.strip().replace("−", "-")
    plain = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
    try:
        return int(plain) if plain.lstrip("+-").isdecimal() else float(plain)
    except ValueError:
        return None


def with_option_names(text: str) -> str:
    """Replace the names of options in a message with those that the page uses."""
    text = re.sub(rf"\b({_OPTION})=(\S+)", r"\1 (\2)", text)
    return re.sub(rf"\b({_OPTION})\b", lambda name: f"“{OPTION_NAMES[name[0]]}”", text)


def phrase(condition: Condition, feature: Feature) -> str:
    """Word a condition with its feature's name: `18 ≤ age < 25`, `region is north or west`."""
    if isinstance(condition, Interval) and None not in (condition.lower, condition.upper):
        sign = "≤" if condition.includes_lower else "<"
        text = f"{exact(condition.lower)} {sign} {feature.name} {_limits(condition)[-1]}"
        return text + _or_missing(condition)
    return f"{feature.name} {predicate(condition, feature, LEVELS_LISTED)}"


def predicate(condition: Condition, feature: Feature, most_levels: int = 50) -> str:
    """Word a condition without its feature's name: `≥ 18 and < 25`, `is north or west`."""
    if isinstance(condition, Missing):
        return "is missing"
    if isinstance(condition, Levels):
        return _choice(_shorter_side(condition, feature), most_levels) + _or_missing(condition)
    return (" and ".join(_limits(condition)) or "is known") + _or_missing(condition)


def signs(interval: Interval) -> tuple[str, str]:
    return "≥" if interval.includes_lower else ">", "≤" if interval.includes_upper else "<"


def _limits(interval: Interval) -> list[str]:
    sides = zip(signs(interval), (interval.lower, interval.upper), strict=True)
    return [f"{sign} {exact(bound)}" for sign, bound in sides if bound is not None]


def _shorter_side(condition: Levels, feature: Feature) -> Levels:
    """Negate a list of levels, if naming the excluded ones is shorter."""
    levels = feature.unordered if isinstance(feature, OrdinalFeature) else feature
    if condition.negated or not isinstance(levels, CategoricalFeature):
        return condition
    shorter = levels.condition(levels.codes_of(condition), condition.or_missing)
    return shorter if isinstance(shorter, Levels) and shorter.negated else condition


def _choice(condition: Levels, most: int) -> str:
    names = [level_name(level) for level in condition.levels]
    if condition.negated:
        return f"is not {either(names, most)}"
    return f"= {names[0]}" if len(names) == 1 else f"is {either(names, most)}"


def _or_missing(condition: Interval | Levels) -> str:
    is_implied = isinstance(condition, Levels) and condition.bare
    return " (or missing)" if condition.or_missing and not is_implied else ""


def evidence(result: Result) -> Evidence:
    kind, text, _, detail, interval = result.verdict
    grouping = result.doubt.groups.grouping if result.doubt and kind == "open" else None
    return {
        "verdict": kind,
        "text": text,
        "detail": detail,
        "interval": interval,
        "suspicion": grouping and {"columns": grouping.columns, "isSeries": grouping.are_blocks},
    }


def provenance(trace: Trace, start_shown: int | None) -> str:
    """Describe how a search reached its rule. `start_shown` is the start last shown live."""
    last = trace.frames[-1]
    beginning = (
        "Annealed"
        if trace.last_annealed.step
        else "Kept the first guess, which annealing did not better"
    )
    if start_shown not in (None, last.start):
        beginning = f"A try that was not shown did best. {beginning}"
    if last.rule is None:
        return f"{beginning}, with no fine-tuning."
    before, after = (
        {c.feature: c for c in rule.conditions} for rule in (trace.annealed, last.rule)
    )
    changes = {
        "added": [name for name in after if name not in before],
        "dropped": [name for name in before if name not in after],
        "adjusted": [name for name in after if before.get(name, after[name]) != after[name]],
    }
    done = [f"{verb} {', '.join(map(str, names))}" for verb, names in changes.items() if names]
    return f"{beginning}; fine-tuning {' and '.join(done) or 'changed nothing'}."

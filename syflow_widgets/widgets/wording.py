"""Puts options and verdicts in plain words."""

import re

from syflow_widgets.search.request import Trace
from syflow_widgets.session.result import Result
from syflow_widgets.widgets.payloads import Evidence

OPTION_NAMES = {
    "objective": "Subgroups differ in",
    "direction": "Look for targets that are",
    "positive": "The class in question",
    "gamma": "Size of subgroups",
    "min_size": "Smallest subgroup",
    "max_size": "Largest subgroup",
    "budget": "Budget for all rules",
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

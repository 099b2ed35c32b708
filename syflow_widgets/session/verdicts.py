"""What the held-out rows say of a rule, in plain words."""

from typing import Literal, NamedTuple

from syflow_widgets.session.subgroup import Subgroup


class Verdict(NamedTuple):
    kind: Literal["held", "failed", "unknown", "exploratory"]
    text: str


def verdict_on(subgroup: Subgroup, holdout: float, author: str = "the analyst") -> Verdict:
    if subgroup.origin != "search":
        return Verdict("exploratory", f"Exploratory: {subgroup.origin} by {author}")
    if subgroup.supported is None:
        return Verdict("unknown", "Too few rows to tell" if holdout else "Not tested: holdout=0")
    if subgroup.supported:
        return Verdict("held", "Held up on unseen rows")
    return Verdict("failed", "Did not hold up on unseen rows")

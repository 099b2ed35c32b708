"""What the held-out rows say of a rule, in plain words."""

from typing import Literal, NamedTuple

Origin = Literal["search", "steered", "written"]


class Verdict(NamedTuple):
    """`text` stands alone, and `clause` ends a sentence on the finding."""

    kind: Literal["held", "failed", "unknown", "exploratory"]
    text: str
    clause: str


def verdict_on(origin: Origin, supported: bool | None, unit: str | None, author: str) -> Verdict:
    """`unit` is that of the `DataSplit`."""
    if origin != "search":
        return Verdict("exploratory", f"Exploratory: {origin} by {author}", "this is exploratory")
    if unit is None:
        return Verdict("unknown", "Not tested: holdout=0", "no rows were held out to test this")
    if supported is None:
        clause = f"too few of its {unit} were held out to test this"
        return Verdict("unknown", f"Too few {unit} to tell", clause)
    if supported:
        return Verdict("held", f"Held up on unseen {unit}", f"this held up on unseen {unit}")
    text = f"Did not hold up on unseen {unit}"
    return Verdict("failed", text, f"this did not hold up on unseen {unit}")

"""Orders in two months, with a change whose rows and kind are known."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools

Kind = Literal["mix", "rate", "rate in a corner", "rate in a list", "rate in a range"]
Even = Literal["none", "by amount", "by factor", "more rows"]
KINDS: tuple[Kind, ...] = get_args(Kind)
EVEN: tuple[Even, ...] = get_args(Even)


class Planted(NamedTuple):
    frame: pd.DataFrame
    truth: Bools


def orders(kind: Kind | Even, seed: int, rows: int = 20_000) -> Planted:
    """The level of `value` depends on the device, the channel and the age, in both months."""
    random = np.random.default_rng(seed)
    later = random.random(rows) < (0.6 if kind == "more rows" else 0.5)
    mobile = random.random(rows) < np.where(later & (kind == "mix"), 0.6, 0.3)
    frame = pd.DataFrame(
        {
            "month": np.where(later, "June", "May"),
            "device": np.where(mobile, "mobile", random.choice(["desktop", "tablet"], rows)),
            "region": random.choice([*"abcdefgh"], rows),
            "channel": random.choice(["ads", "mail", "search"], rows),
            "age": random.integers(18, 80, rows),
            "noise": random.random(rows),
        }
    )
    truths: dict[str, Any] = {
        "mix": mobile,
        "rate": frame.channel == "ads",
        "rate in a corner": (frame.channel == "ads") & (frame.device == "desktop"),
        "rate in a list": frame.region.isin(["b", "g"]),
        "rate in a range": mobile & (frame.age >= 50),
    }
    truth = truths.get(kind, np.zeros(rows, dtype=bool))
    level = 80 - 40 * mobile + 40 * (frame.channel == "mail") + 0.5 * frame.age
    level -= later * (15 * (kind == "by amount") + 0.15 * level * (kind == "by factor"))
    level -= 25 * later * truth * (kind != "mix")
    return Planted(frame.assign(value=random.gamma(12, level / 12)), np.asarray(truth))


def as_totals(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each month and mix of levels."""
    cells = frame.groupby(["month", "device", "region", "channel"])["value"]
    return cells.agg(value="sum", orders="size").reset_index()

"""Where a classifier fails, as in section 5.3 of the SyFlow paper."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import syflow_widgets as sw
from benchmarks.tables import public_table
from benchmarks.yardstick import show, timed

LEAST_PROBABILITY = 0.001  # A forest can say 0, and the loss of that is infinite.


def out_of_fold_loss(features: pd.DataFrame, labels: "pd.Series[Any]") -> "pd.Series[float]":
    """Each row's cross-entropy under a random forest that was trained without it."""
    codes, _ = pd.factorize(labels)
    forest = RandomForestClassifier(min_samples_leaf=3, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(
        forest, pd.get_dummies(features), codes, cv=folds, method="predict_proba"
    )
    of_truth = probabilities[np.arange(len(codes)), codes].clip(LEAST_PROBABILITY)
    return pd.Series(-np.log(of_truth), features.index, name="loss")


def report(title: str, data: pd.DataFrame, target: str | list[str], **options: Any) -> None:
    """Search `data`, which has the columns loss and age, and show each rule below all rows."""
    session, seconds = timed(lambda: sw.discover(data, target, progress=False, **options))
    mistaken = data.loss > np.log(2)  # Of two classes, the true one got less than ½.

    def figures(rows: "pd.Series[bool]") -> dict[str, Any]:
        return {
            "rows": rows.sum(),
            "mean loss": data.loss[rows].mean(),
            "error rate": mistaken[rows].mean(),
            "share of errors": rows[mistaken].mean(),
            "mean age": data.age[rows].mean(),
        }

    everyone = {**figures(data.loss.notna()), "p": np.nan, "supported": "", "rule": "all rows"}
    found = [
        {**figures(each.mask), "p": each.p_value, "supported": each.supported, "rule": each.rule}
        for each in session.subgroups
    ]
    show(f"{title} ({seconds:.1f} s)", [everyone, *found])
    for note in session.notes:
        print(note)


def with_loss(table: pd.DataFrame, label: str) -> pd.DataFrame:
    """The loss takes the label's place, so that rules use only what is known beforehand."""
    features = table.drop(columns=label)
    return features.assign(loss=out_of_fold_loss(features, table[label]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds adult.csv and heart_failure.csv")
    folder = parser.parse_args().folder

    adults = with_loss(public_table(folder, "adult"), "class")
    report("Adult: loss, in any direction", adults, "loss", n_rules=1, max_conditions=3)
    report("Adult: high loss", adults, "loss", direction="high", n_rules=2, max_conditions=3)

    # The length of the follow-up is known only afterwards, and gives deaths away.
    patients = public_table(folder, "heart_failure").drop(columns="time")
    patients = with_loss(patients, "DEATH_EVENT")
    report("Heart failure: loss", patients, "loss", n_rules=1)
    report("Heart failure: loss and age together", patients, ["loss", "age"], n_rules=2)


if __name__ == "__main__":
    main()

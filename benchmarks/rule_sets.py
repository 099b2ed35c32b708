"""RuleSetClassifier on the seven tables of the rule-set paper's Table 1, beside CART."""

import argparse
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier

import syflow_widgets as sw
from benchmarks.tables import public_table
from benchmarks.yardstick import show

FOLDS = 5


class Published(NamedTuple):
    accuracy: float
    auc: float
    rules: float


# Table 1 of Yang and van Leeuwen (2022): their MDLgreedy, and the leaves of their CART.
PAPER = {
    "banknote": (Published(0.97, 0.98, 6), 11),
    "diabetes": (Published(0.74, 0.73, 2.3), 13),
    "contraceptive": (Published(0.46, 0.60, 2.1), 14),
    "iris": (Published(0.91, 0.95, 2), 5),
    "magic": (Published(0.80, 0.85, 6.15), 15),
    "anuran": (Published(0.85, 0.75, 4.05), 11),
    "avila": (Published(0.54, 0.85, 6.1), 16),
}
# One earlier run of their TURS code with 5 folds. It did not finish on magic.
TURS = {
    "banknote": Published(0.978, 0.983, 7.0),
    "diabetes": Published(0.737, 0.748, 3.4),
    "contraceptive": Published(0.494, 0.636, 4.8),
    "iris": Published(0.960, 0.981, 2.2),
}


def measure(model: Any, data: pd.DataFrame, splits: Iterable[Any]) -> pd.DataFrame:
    """A row for each split. With more than two classes, AUC is the mean of one against the rest."""
    features, target = data.iloc[:, :-1], data.iloc[:, -1]
    runs = []
    for train, test in splits:
        began = time.process_time()
        model.fit(features.iloc[train], target.iloc[train])
        seconds = time.process_time() - began
        chances, truth = model.predict_proba(features.iloc[test]), target.iloc[test]
        scores = chances[:, 1] if chances.shape[1] == 2 else chances
        runs.append(
            {
                "accuracy": accuracy_score(truth, model.predict(features.iloc[test])),
                "AUC": roc_auc_score(truth, scores, multi_class="ovr"),
                **_size(model),
                "seconds": seconds,
            }
        )
    return pd.DataFrame(runs)


def _size(model: Any) -> dict[str, float]:
    """The number of rules and their mean number of conditions; for a tree, leaves and depths."""
    if isinstance(model, DecisionTreeClassifier):
        lengths = model.tree_.compute_node_depths()[model.tree_.children_left < 0] - 1
    else:
        lengths = [len(rule.conditions) for rule in model.rules_]
    return {"rules": len(lengths), "length": float(np.mean(lengths))}


def against_the_paper(name: str, data: pd.DataFrame, count: int, seed: int) -> list[dict[str, Any]]:
    paper, leaves = PAPER[name]
    splitter = StratifiedShuffleSplit(count, test_size=0.2, random_state=seed)
    splits = list(splitter.split(data, data.iloc[:, -1]))
    models = {
        "capped": sw.RuleSetClassifier(max_rules=math.ceil(paper.rules)),
        "no cap": sw.RuleSetClassifier(),
        "CART": DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=seed),
    }
    means = {label: measure(model, data, splits).mean() for label, model in models.items()}
    rows = [
        {"model": label, **mean, "× CART": mean["seconds"] / means["CART"]["seconds"]}
        for label, mean in means.items()
    ]
    published = {"accuracy": paper.accuracy, "AUC": paper.auc, "rules": paper.rules}
    return [*rows, {"model": "paper", **published}]


def against_turs(name: str, data: pd.DataFrame, repeats: int, seed: int) -> dict[str, Any]:
    """TURS ran once, so the range over repeats says how much of a gap is the luck of the folds."""
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=seed)
    runs = measure(sw.RuleSetClassifier(), data, splitter.split(data, data.iloc[:, -1]))
    by_repeat = runs.groupby(runs.index // FOLDS).mean()
    row: dict[str, Any] = {"table": name}
    for score, theirs in (("AUC", TURS[name].auc), ("accuracy", TURS[name].accuracy)):
        ours = by_repeat[score]
        row[score] = f"{ours.mean():.3f} ({ours.min():.3f} to {ours.max():.3f})"
        row[f"TURS {score}"] = theirs
    return row | {"rules": runs["rules"].mean(), "TURS rules": TURS[name].rules}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables as CSV files")
    parser.add_argument("--tables", nargs="+", choices=PAPER, default=list(PAPER))
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=10, help="of the cross-validation")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tables = {name: public_table(arguments.folder, name) for name in arguments.tables}
    for name, data in tables.items():
        show(name, against_the_paper(name, data, arguments.splits, arguments.seed))
    shared = [name for name in tables if name in TURS]
    if rows := [against_turs(n, tables[n], arguments.repeats, arguments.seed) for n in shared]:
        show(f"{FOLDS}-fold cross-validation, beside TURS", rows)


if __name__ == "__main__":
    main()

"""The time to a first rule, beside that of an earlier commit in the same run."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.yardstick import show

ROUNDS = 2
# It runs in each checkout in turn, so it uses only public names.
PROGRAM = """
import json, sys, timeit
import numpy as np, pandas as pd, syflow_widgets as sw

def tables():
    yield "penguins", sw.datasets.penguins(), "body_mass_g"
    for name, target in [
        ("insurance", "charges"), ("ames", "SalePrice"),
        ("california_housing", "median_house_value"), ("adult", "class"),
    ]:
        yield name, pd.read_csv(f"{sys.argv[1]}/{name}.csv"), target
    for rows, features in [(20_000, 100), (100_000, 50), (1_000_000, 100)]:
        data = sw.datasets.planted(n_rows=rows, n_features=features).data
        yield f"planted, {rows:,} x {features}", data, "y"
        yield f"noise, {rows:,} x {features}", data, np.random.default_rng(9).normal(size=rows)

def seconds(data, target):
    search = lambda: sw.discover(data, target, n_rules=1, progress=False)
    return min(timeit.repeat(search, number=1, repeat=5))

print(json.dumps({name: seconds(*table) for name, *table in tables()}))
"""


def seconds_in(checkout: Path, folder: Path) -> dict[str, float]:
    command = [sys.executable, "-c", PROGRAM, str(folder.resolve())]
    return dict(json.loads(subprocess.check_output(command, cwd=checkout)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables as CSV files")
    parser.add_argument("commit")
    arguments, here = parser.parse_args(), Path(__file__).parents[1]
    with TemporaryDirectory() as folder:
        earlier, archive = Path(folder), Path(folder, "earlier.zip")
        subprocess.run(["git", "archive", "-o", archive, arguments.commit], cwd=here, check=True)
        shutil.unpack_archive(archive, earlier)
        runs = [
            seconds_in(each, arguments.folder) for _ in range(ROUNDS) for each in (earlier, here)
        ]
    before, now = (pd.DataFrame(runs[turn::2]).min() for turn in (0, 1))
    rows = [
        {"table": name, "before": before[name], "now": now[name], "ratio": now[name] / before[name]}
        for name in runs[0]
    ]
    show(f"Seconds, beside {arguments.commit}", rows)


if __name__ == "__main__":
    main()

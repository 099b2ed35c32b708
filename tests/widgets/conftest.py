import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from syflow_widgets.widgets.publisher import SLOW_QUERIES


@pytest.fixture
def data():
    """y is high where age ≥ 60 and dose < 0.5. The other columns are one of each kind."""
    random, rows = np.random.default_rng(0), 1000
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 100, rows),
            "dose": random.random(rows),
            "city": random.choice(["Ely", "Ayr", "Rye", "Wye", "Par", None], rows),
            "grade": pd.Categorical.from_codes(
                random.integers(0, 3, rows), ["low", "mid", "high"], ordered=True
            ),
            "seen": pd.Timestamp("2024-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(random.integers(0, 300, rows), "D"),
            "stay": pd.to_timedelta(random.integers(0, 500, rows), "h"),
            7: np.where(random.random(rows) < 0.2, np.nan, random.random(rows)),
        }
    )
    return frame.assign(y=random.random(rows) + 2 * ((frame.age >= 60) & (frame.dose < 0.5)))


@pytest.fixture
def explore():
    """Like `sw.explore` on `y` by default, but searching only if asked, and waiting until done."""
    explorers = []

    def explore(data, *rules, target="y", n_rules=0, **options):
        explorers.append(sw.explore(data, target, rules=rules, n_rules=n_rules, **options))
        explorers[-1].session.wait()
        return explorers[-1]

    yield explore
    for explorer in explorers:
        explorer.close()
        explorer.session.close()


@pytest.fixture
def results():
    """An explorer's results as the page gets them: up to date, and through strict JSON."""

    def results(explorer):
        explorer.session.wait()
        explorer._publisher.publish()
        return json.loads(json.dumps(explorer._results, allow_nan=False))

    return results


@pytest.fixture
def click():
    """Sends a command as the page does, and returns the error that the page then shows."""

    def click(explorer, **command):
        explorer._handle_custom_msg({"type": "command", "id": "click", "command": command}, [])
        explorer.session.wait()
        explorer._publisher.publish()
        return explorer._status["settled"][-1]["problem"]

    return click


@pytest.fixture
def exports():
    """What the page holds for Export and History."""

    def exports(explorer):
        explorer.session.wait()
        explorer._publisher.publish()
        explorer._publisher.publish_exports()
        return json.loads(json.dumps(explorer._exports, allow_nan=False))

    return exports


@pytest.fixture
def ask():
    """Sends a query as the page does, and returns its answer through strict JSON."""

    def ask(explorer, **query):
        explorer._publisher.publish()
        with patch.object(explorer, "send") as send:
            explorer._handle_custom_msg({"type": "query", "id": "ask", "query": query}, [])
            if query["name"] in SLOW_QUERIES:
                explorer.session.wait()
        reply = json.loads(json.dumps(send.call_args.args[0], allow_nan=False))
        return reply["problem"] or reply["answer"]

    return ask

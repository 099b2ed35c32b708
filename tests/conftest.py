import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw


def pytest_collection_modifyitems(items):
    """The notebooks take longest. Left to the end, they keep one worker busy and the other idle."""
    items.sort(key=lambda item: item.path.name != "test_notebooks.py")


@pytest.fixture(scope="session")
def clinic():
    """Costs are high for heavy smokers, low for young non-smokers. `weight` stands in for bmi."""
    random = np.random.default_rng(7)
    rows = 3000
    data = pd.DataFrame(
        {
            "age": random.integers(18, 65, rows),
            "bmi": random.normal(29, 5, rows).round(1),
            "smoker": random.choice(["no", "yes"], rows, p=[0.7, 0.3]),
            "region": random.choice(["east", "north", "south", "west"], rows),
            "pressure": np.where(random.random(rows) < 0.1, np.nan, random.normal(120, 15, rows)),
        }
    )
    data["weight"] = 3 * data.bmi + random.normal(0, 1.5, rows)
    high, low = data.eval("smoker == 'yes' and bmi >= 30"), data.eval("smoker == 'no' and age < 30")
    return data.assign(cost=random.normal(10, 1, rows) + 6 * high - 3 * low)


@pytest.fixture
def discover():
    """`sw.discover` for one rule with no progress bar, unless told otherwise."""
    return lambda data, target, **options: sw.discover(
        data, target, **{"n_rules": 1, "progress": False, **options}
    )

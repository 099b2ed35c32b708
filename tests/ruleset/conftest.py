import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def flu():
    """Flu is likely in adults with a fever, except those vaccinated lately who have no cough."""
    random = np.random.default_rng(0)
    rows = 3000
    data = pd.DataFrame(
        {
            "fever": random.uniform(36, 40, rows).round(1),
            "age": random.integers(0, 50, rows),
            "months": random.integers(0, 24, rows),
            "cough": random.choice(["dry", "none", "wet"], rows),
            "height": random.normal(170, 10, rows),
        }
    )
    likely = data.eval("fever >= 37.5 and age >= 18 and not (months < 6 and cough == 'none')")
    return data.assign(flu=random.random(rows) < np.where(likely, 0.9, 0.1))

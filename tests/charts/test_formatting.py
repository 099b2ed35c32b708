import numpy as np
import pytest

from syflow_widgets.table import Target
from syflow_widgets.table.formatting import number


@pytest.mark.parametrize(
    ("values", "median"),
    [
        ([10_000.4, 20_000.4, 30_000.4], "20,000"),
        ([0.11, 0.22, 0.33, 0.44, 1e9], "0.33"),
        ([0, 0, 0, 0, 0, 0, 1], "0"),
        ([1e-200, 2e-200, 3e-200], "2e-200"),
    ],
)
def test_a_figure_has_the_decimals_that_its_values_call_for(values, median):
    assert (
        number(np.median(values), Target("y", None, "numeric", np.array(values, float)).spread)
        == median
    )

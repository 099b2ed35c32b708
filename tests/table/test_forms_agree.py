"""Rules made from features pick the rows that the axis says, in every form that they take."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from syflow_widgets.rules import Missing, Rule
from syflow_widgets.table import CategoricalFeature, read_table
from tests.rules.strategies import COLUMNS, NAMES, QUICK, ROWS, assert_all_forms_pick

pytestmark = pytest.mark.filterwarnings("ignore:the 'timedelta' type", "ignore:Engine has switched")


def draw_condition(data, feature):
    """A condition on the feature, and its rows worked out on the encoded values."""
    or_missing = data.draw(st.booleans())
    if isinstance(feature, CategoricalFeature):
        codes = data.draw(st.lists(st.sampled_from(range(len(feature.levels))), min_size=1))
        inside, condition = np.isin(feature.codes, codes), feature.condition(codes, or_missing)
    else:
        seen = np.unique(feature.values[~feature.missing]).tolist()
        first, last = sorted(data.draw(st.sampled_from(range(len(seen)))) for _ in range(2))
        lower = feature.cut_between(*seen[first - 1 : first + 1]) if first else None
        upper = feature.cut_between(*seen[last : last + 2]) if last + 1 < len(seen) else None
        inside = (seen[first] <= feature.values) & (feature.values <= seen[last])
        condition = feature.condition(lower, upper, or_missing)
        assert feature.condition(*feature.span(condition), or_missing) == condition
    return condition, np.where(feature.missing, or_missing, inside)


def check(data, kinds):
    names = data.draw(st.permutations(NAMES))[: len(kinds)]
    frame = pd.DataFrame({n: data.draw(COLUMNS[k]) for n, k in zip(names, kinds, strict=True)})
    assume((frame.nunique() > 1).all())
    table = read_table(frame, np.arange(ROWS), features=names, tidy=False)
    conditions, masks = zip(*(draw_condition(data, f) for f in table.column_features), strict=True)
    assert len(conditions) == len(kinds)
    rule = Rule(conditions)
    assert_all_forms_pick(np.all(masks, axis=0), rule, frame, kinds)
    assert table.resolve(Rule.parse(str(rule))) == rule
    assert (table.mask(Rule([Missing(names[0])])) == table.features[0].missing).all()


@pytest.mark.parametrize("kind", COLUMNS)
@settings(QUICK, max_examples=12)
@given(st.data())
def test_one_condition(kind, data):
    check(data, [kind])


@settings(QUICK, max_examples=30)
@given(st.data(), st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=4))
def test_several_conditions(data, kinds):
    check(data, kinds)

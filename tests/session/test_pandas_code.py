from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from syflow_widgets.rules import Interval, Rule
from syflow_widgets.session.code import rule_code
from syflow_widgets.table import read_table
from tests.rules.strategies import COLUMNS, NAMES, QUICK, ROWS
from tests.table.test_forms_agree import draw_condition

ODD_NAMES = ["µg", "inf", "Inf", "a\nb", "`", "a#b", "@a", "'); 1/0 #", "", 7, 0.5, ("a", "b")]
TAME_NAMES = ["1st Flr SF", "Remod/Add", " x ", "a.b", "5%", "index", "list", "True", "df", "7"]


def pandas_code(rule, frame):
    target = np.resize([0.0, 1.0], 20)
    table = read_table(pd.DataFrame({"x": np.arange(20)}), target)
    return rule_code(rule, replace(table, frame=frame), "df")


def rows_picked(rule, frame):
    *imports, expression = pandas_code(rule, frame).splitlines()
    variables = {"df": frame}
    exec("\n".join(imports), variables)
    return eval(expression, variables).index.tolist()


def test_a_plain_rule_needs_only_pandas(clinic):
    rule = Rule.parse("smoker == 'yes' and bmi >= 30")
    assert pandas_code(rule, clinic) == """df.query('smoker == "yes" and bmi >= 30')"""
    assert rows_picked(Rule(), clinic) == clinic.index.tolist()


@pytest.mark.parametrize("name", [*NAMES, *ODD_NAMES, *TAME_NAMES])
def test_any_name(name):
    frame = pd.DataFrame({"other": 0, name: [1, 2, 3]})
    assert rows_picked(Rule([Interval(name, 2)]), frame) == [1, 2]


def test_names_that_query_would_confuse():
    frame = pd.DataFrame({"a b_c": [1, 2], "a_b c": [2, 1]})
    assert rows_picked(Rule([Interval("a b_c", 2)]), frame) == [1]


@pytest.mark.parametrize("kind", COLUMNS)
@settings(QUICK, max_examples=6)
@given(st.data())
def test_any_kind_of_column(kind, data):
    frame = pd.DataFrame({"x": data.draw(COLUMNS[kind])})
    assume(frame.x.nunique() > 1)
    for feature in read_table(frame, np.arange(ROWS), features="x", tidy=False).features:
        condition, expected = draw_condition(data, feature)
        assert rows_picked(Rule([condition]), frame) == np.flatnonzero(expected).tolist()

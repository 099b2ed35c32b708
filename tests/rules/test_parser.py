import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syflow_widgets.rules import Levels, Rule, RuleSyntaxError
from tests.rules.strategies import QUICK, assert_all_forms_pick

FRAME = pd.DataFrame(
    {
        "age": [17, 18, 24, 25, np.nan, 60],
        "region": ["north", "west", None, "south", "north", "west"],
        "smoker": [True, False, True, False, True, False],
        "blood pressure": [120, np.nan, 150, 141, 140, 90],
        "day": pd.date_range("2024-01-30", periods=6),
        "wait": pd.to_timedelta(["0h", "12h", "24h", "36h", "48h", None]),
    }
)
DESIGNED = (
    '18 <= age < 25 and region in ["north", "west"] and '
    "(`blood pressure` > 140 or `blood pressure`.isna())"
)


@pytest.mark.filterwarnings("ignore:the 'timedelta' type")
@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        (DESIGNED, DESIGNED),
        ("25 > age >= 18", "18 <= age < 25"),
        ("(age>=18)&(age<25)&(age>-1e3)", "18 <= age < 25"),
        ("'north' == region", 'region == "north"'),
        ("region == ['north', 'west',]", 'region in ["north", "west"]'),
        ("region.isin(('north', 'west'))", 'region in ["north", "west"]'),
        ("region == 'north' or region == 'west'", 'region in ["north", "west"]'),
        ("region != 'north'", '(region != "north" or region.isna())'),
        ("region not in ['north'] and region.notna()", 'region != "north" and region.notna()'),
        ("region != 'north' and region in ['north', 'west']", 'region == "west"'),
        ("age != 18 and age != 25", "(age not in [18, 25] or age.isna())"),
        ("age >= 18 and age != 18", "age > 18"),
        ("age in [17, 24, 60] and age < 60", "age in [17, 24]"),
        ("age.between(18, 25)", "18 <= age <= 25"),
        ("age.isnull() | (age < 18.5)", "(age < 18.5 or age.isna())"),
        ("~age.isna()", "age.notna()"),
        ("not age > 24", "(age <= 24 or age.isna())"),
        ("smoker and age < inf", "smoker == True and age < inf"),
        ("~smoker", "(smoker != True or smoker.isna())"),
        ("day > '2024-02-01'", 'day > "2024-02-01"'),
        ("day <= '2024-02-01T00:00'", 'day <= "2024-02-01"'),
        ("wait < '1 days 12:00:00'", 'wait < "1 days 12:00:00"'),
    ],
)
def test_what_analysts_type_means_what_it_does_in_pandas(typed, printed):
    rule = Rule.parse(typed)
    assert str(rule) == printed
    assert_all_forms_pick(FRAME.index.isin(FRAME.query(typed).index), rule, FRAME, kinds=[])


_ages = st.sampled_from([17, 18, 24, 24.5, 25])
_tests = st.one_of(
    st.builds("age {} {}".format, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), _ages),
    st.builds("age {} {}".format, st.sampled_from(["in", "not in"]), st.lists(_ages, min_size=1)),
    st.sampled_from(["age.isna()", "age.notna()", "region == 'west'", "region != 'north'"]),
)
_expressions = st.recursive(
    _tests,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "and", "or"]), inner)
        | st.builds("(not {})".format, inner)
    ),
    max_leaves=4,
)


@settings(QUICK, max_examples=120)
@given(_expressions)
def test_any_expression_is_refused_or_means_what_it_does_in_pandas(text):
    try:
        rule = Rule.parse(text)
    except RuleSyntaxError:
        return
    assert_all_forms_pick(FRAME.eval(text), rule, FRAME, kinds=[])


@settings(QUICK, max_examples=100)
@given(st.text(), st.lists(st.text() | st.floats(allow_nan=False) | st.integers(), min_size=1))
def test_any_name_and_levels_survive_printing(name, levels):
    rule = Rule([Levels(name, levels)])
    assert Rule.parse(str(rule)) == rule


@pytest.mark.parametrize(
    ("text", "culprit", "advice"),
    [
        ("age = 3", "= 3", "Use =="),
        ("blood pressure > 1", "pressure > 1", "backticks"),
        ("age-group == 1", "-group == 1", "backticks"),
        ("sepal.length > 1", "length > 1", "backticks"),
        ("region == north", "north", "quotes"),
        ("region == 'north", "'north", "never closed"),
        ("region == “north”", "“north”", "straight quotes"),
        ("age > @limit", "@limit", "variable"),
        ("age == None", "None", "isna"),
        ("age > 3 and", "", "Expected a condition"),
        ("(age > 3", "", r'Expected "\)"'),
        ("age > 3 or smoker", "or smoker", "separate rules"),
        ("age > 30 and age < 20", "age < 20", "contradict"),
        ("age > 3 and age != 5", "age != 5", "one range"),
        ("day > '2024-13-45'", "day > '2024-13-45'", "month"),
        ("print('ran')", "('ran')", "end of the rule"),
    ],
)
def test_errors_point_at_the_place(text, culprit, advice):
    with pytest.raises(RuleSyntaxError, match=advice) as caught:
        Rule.parse(text)
    assert text[caught.value.position :] == culprit
    excerpt, pointer = str(caught.value).splitlines()[-2:]
    assert excerpt[pointer.index("^") :] == culprit
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("age > 1 and " * 10_000 + "age > 1", "100,000"),
        ("(" * 5_000 + "age > 1" + ")" * 5_000, "50 levels"),
        ("age > 1 and " * 500 + "age > 1", "500 comparisons"),
        ("not " * 5_000 + "smoker", "50 levels"),
        ("age > " + "9" * 5_000, "300 digits"),
    ],
    ids=["length", "brackets", "comparisons", "negations", "digits"],
)
def test_refusals_name_the_limit(text, limit):
    with pytest.raises(RuleSyntaxError, match=limit):
        Rule.parse(text)

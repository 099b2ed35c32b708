"""The text and the rows of conditions on parts, and of ranges that wrap."""

import datetime

import pandas as pd
import pytest

from syflow_widgets.rules import Interval, Rule, RuleSyntaxError, rule_from_json, rule_to_json

FRAME = pd.DataFrame(
    {
        "age": [18, 25, 40, 65, None],
        "t": pd.to_datetime(
            ["2024-01-06 04:30", "2024-01-07 12:00", "2024-06-03 02:00", "2024-12-31 20:00", None],
            utc=True,
        ).tz_convert("America/New_York"),
        "local": ["2024-01-06T23:30+09:00", "2024-01-06T08:00-05:00", None, None, None],
        "text": ["Add to CART!", "a carton", "écart #cart", "see www.x.org, awww.", None],
        "tags": ["cart; a b", "carton", "a b;cart", "", None],
        "items": [["cart"], ["carton"], [], None, ("cart", 1)],
        "shop": [{"city": "York"}, {"city": "Ely"}, {"city": None}, None, {"city": "York"}],
        "rate": ["5%", "25%", "30%", "7.5%", None],
        "day": ["06/15/2024", "06/02/2024", "12/31/2023", "07/01/2024", None],
        "start": ["9:30", "10:15", "8:00", "23:00", None],
    }
)
CART = r'text.str.contains(r"\bcart\b", case=False, na=False)'


@pytest.mark.parametrize(
    ("text", "printed", "rows"),
    [
        ("age >= 65 or age < 25", "(age < 25 or age >= 65)", [0, 3]),
        ("not 25 <= age < 65", "(age < 25 or age >= 65 or age.isna())", [0, 3, 4]),
        ("not (age < 25 or age >= 65 or age.isna())", "25 <= age < 65", [1, 2]),
        ("(age < 25 or age > 40) and age > 30", "age > 40", [3]),
        ("(age < 25 or age > 40) and (age < 30 or age > 50)", "(age < 25 or age > 50)", [0, 3]),
        ("(age < 25 or age > 40) and age in [18, 40]", "age == 18", [0]),
        ("t.dt.hour < 5 or t.dt.hour >= 22", "(t.dt.hour >= 22 or t.dt.hour < 5)", [0, 2]),
        ("t.dt.weekday.isin([4])", 't.dt.day_name() == "Friday"', [0]),
        ("t.dt.dayofweek >= 5", "t.dt.day_of_week >= 5", [1, 2]),
        ("t.dt.month_name() in ['June', 'December']", "t.dt.month in [6, 12]", [2, 3]),
        ("5 <= t.dt.day < 8 and t.dt.hour.notna()", None, [0, 1]),
        ("local.dt.hour == 23", None, [0]),
        ("day.dt.month == 6", None, [0, 1]),
        (CART, None, [0, 2]),
        (f"not {CART}", None, [1, 3, 4]),
        (r"text.str.contains('\bCART\b', case=False)", CART, [0, 2]),
        (r'text.str.contains(r"#cart\b", case=False, na=False)', None, [2]),
        ('text.str.contains(r"[!]", case=False, na=False)', None, [0]),
        (r'text.str.contains(r"https?://|\bwww\.", case=False, na=False)', None, [3]),
        ('tags.str.get_dummies(";")["a b"] == 1', None, [0, 2]),
        ('tags.str.get_dummies(";")["cart"] == 0', None, [1, 3, 4]),
        ("'cart' in items", 'items.list.contains("cart")', [0, 4]),
        ("1 not in items", "not items.list.contains(1)", [0, 1, 2, 3]),
        ("shop.str.get('city') == 'York'", 'shop.struct.field("city") == "York"', [0, 4]),
        ('shop.struct.field("city").isna()', None, [2, 3]),
        ("rate >= 25%", 'rate >= "25%"', [1, 2]),
        ("day >= 06/15/2024", 'day >= "06/15/2024"', [0, 3]),
        ("day < 06/03/2024", 'day < "06/03/2024"', [1, 2]),
        ("start >= 9:30", 'start >= "9:30"', [0, 1, 3]),
        ("start >= '22:00' or start < '09:00'", '(start >= "22:00" or start < "09:00")', [2, 3]),
    ],
)
def test_text_is_read_printed_saved_and_picks_its_rows(text, printed, rows):
    rule = Rule.parse(text)
    assert str(rule) == (printed or text)
    assert Rule.parse(str(rule)) == rule_from_json(rule_to_json(rule)) == rule
    assert FRAME.index[rule.mask(FRAME)].tolist() == rows


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("age < 65 or age >= 25", "its two ends"),
        ("(age < 25 or age >= 65) and age > 20", "cannot be joined"),
        ("t.dt.hours > 3", "Did you mean 'hour'"),
        ("t.dt.day_name() == 'Sun day'", "Did you mean 'Sunday'"),
        ("t.dt.hour.dt.day > 1", "no parts of its own"),
        ("text.str.contains('cart')", "whole words in any case"),
        (r"text.str.contains(r'\bcart|x\b', case=False)", "whole words in any case"),
        ("tags.str.get_dummies(';')['a;b'] == 1", "not one tag"),
        ("'a' in items or 'b' in items", "separate rules"),
        ("'a' in items and 'a' not in items", "contradict"),
        ("shop" + ".struct.field('a')" * 60 + " > 1", "The limit is 50"),
    ],
)
def test_a_mistake_is_explained(text, reason):
    with pytest.raises(RuleSyntaxError, match=reason):
        Rule.parse(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("age.dt.hour > 1", "holds no dates"),
        ("'cart' in text", "holds no lists"),
        (CART.replace("text", "age"), "holds no text"),
        (CART.replace("text", "items"), "holds no text"),
        ("shop.struct.field('town') == 'York'", "has no field 'town'"),
    ],
)
def test_a_column_of_another_kind_is_refused(text, reason):
    with pytest.raises((TypeError, KeyError), match=reason):
        Rule.parse(text).mask(FRAME)


def test_a_range_that_wraps_must_leave_something_out():
    assert Interval("t", datetime.time(22), None, wraps=True) == Interval("t", datetime.time(22))
    with pytest.raises(ValueError, match="Every value satisfies"):
        Interval("age", 25, 65, wraps=True)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql", "spark", "bigquery"])
def test_a_bound_on_dates_held_as_text_lists_no_dates(dialect):
    sql = Rule.parse("day >= '2024-06-10'").to_sql(FRAME, dialect=dialect)
    assert ">=" in sql
    assert "2024-06-10" in sql
    assert "/2024" not in sql


@pytest.mark.parametrize(
    ("text", "dialect", "reason"),
    [
        ("'cart' in items", "sqlite", "no lists"),
        ("shop.struct.field('city') == 'York'", "mysql", "no structs"),
        (CART, "tsql", "no patterns"),
        ("t.dt.hour > 3", "tsql", "names of time zones"),
    ],
)
def test_a_dialect_that_cannot_say_it_refuses(text, dialect, reason):
    with pytest.raises(ValueError, match=reason):
        Rule.parse(text).to_sql(FRAME, dialect=dialect)

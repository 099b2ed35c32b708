"""Which columns have words, tags and parts of dates, and how conditions on those are said."""

import numpy as np
import pandas as pd
import pytest

from syflow_widgets import Rule
from syflow_widgets.table import read_table, terms
from syflow_widgets.table.phrases import phrases_of

ROWS = 600
RANDOM = np.random.default_rng(0)
NAMES = ["".join(x).title() for x in RANDOM.choice([*"abcdefgh"], (60, 6))]
WORDS = [x.lower() for x in NAMES]


def joined(separator, *choices):
    return [separator.join(RANDOM.choice(each) for each in choices) for _ in range(ROWS)]


def table_of(values, name="c", **options):
    noise = np.random.default_rng(1).normal(size=(2, ROWS))
    return read_table(pd.DataFrame({name: values, "x": noise[0], "y": noise[1]}), "y", **options)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("c", joined("|", *[NAMES[:8]] * 3), "tag"),
        ("c", joined(", ", *[WORDS] * 2), "tag"),
        ("c", RANDOM.choice(["Drama", "Comedy;Drama", "Comedy", "Action;Comedy"], ROWS), "tag"),
        ("c", joined(" ", *[WORDS] * 2), "word"),
        ("c", joined(" ", WORDS, WORDS, [f"{x}," for x in WORDS], WORDS, WORDS), "word"),
        ("c", [str(x.split()) for x in joined(" ", *[WORDS] * 3)], "word"),
        ("c", [f"{x}." for x in joined(", ", *[["too slow", "kind staff", *WORDS]] * 2)], "word"),
        ("pressure", joined("/", *[[*map(str, range(70, 130))]] * 2), None),
        ("city", joined(", ", NAMES[:40], ["OR", "WA", "NY"]), None),
        ("customer", joined(" ", NAMES, NAMES), None),
        ("full_name", joined(" ", NAMES, NAMES, NAMES), None),
        ("c", RANDOM.choice(["Some college, no degree", "High school or less"], ROWS), None),
        ("c", pd.Categorical(joined("|", *[NAMES[:4]] * 2)), None),
    ],
)
def test_text_is_split_only_if_it_holds_tags_or_prose(name, values, kind):
    assert {each.name.kind for each in table_of(values, name).terms} == {kind} - {None}


def test_phrases_have_their_spellings_merged_and_their_words_read():
    texts = joined(" ", WORDS[:7], WORDS[7:14])
    table = table_of([x.upper() if j % 50 == 0 else x for j, x in enumerate(texts)])
    assert len(table.feature("c").levels) == 49
    assert len(table.terms) == 14


def test_options_overrule_the_guess():
    assert table_of(joined(" ", NAMES, NAMES, NAMES), "name", features=["name"]).terms
    tags = joined("|", *[NAMES[:8]] * 3)
    assert not table_of(tags, categorical="c").terms
    assert not table_of(tags, tidy=False).terms


def test_the_vocabulary_and_the_text_have_limits(monkeypatch):
    texts = joined(" ", ["often"], WORDS, WORDS, [*WORDS, "z" * 61])
    monkeypatch.setattr(terms, "MOST_TERMS", 7)
    assert len(table_of(texts).terms) == 7
    monkeypatch.undo()
    assert {each.name.term for each in table_of(texts).terms} == {*WORDS}
    table = table_of(["ab " * 400_000, *texts[1:]])
    assert not table.terms
    assert "more than 1,000,000 characters" in table.notes[0]


@pytest.mark.parametrize(
    ("step", "searched"),
    [
        ("1min", set()),
        ("20min", {"hour"}),
        ("7h", {"hour", "weekday", "day"}),
        ("2D", {"weekday", "day", "month"}),
        ("MS", {"month"}),
    ],
)
def test_a_part_is_searched_where_the_dates_span_enough_cycles(step, searched):
    table = table_of(pd.date_range("1970-03-01", periods=ROWS, freq=step))
    names = (table.features[j].name for j in table.searched())
    assert {name.kind for name in names if name not in ("c", "x")} == searched


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("c.dt.day_of_week < 5", "c is on Monday to Friday"),
        ("c.dt.day_name() in ['Monday', 'Friday']", "c is on Monday or Friday"),
        ("c.dt.day_name() != 'Sunday'", "c is not on Sunday"),
        ("c.dt.month in [12, 1, 2]", "c is in December to February"),
        ("c.dt.hour >= 18", "c is from 18:00 to 24:00"),
        ("c.dt.hour > 21 or c.dt.hour <= 4", "c is from 22:00 to 05:00"),
        ("c.dt.day >= 23 or c.dt.day < 12", "c is on the 23rd to 11th of the month"),
        ("c.dt.month == 6 and c.dt.hour < 5", "c is in June and from 00:00 to 05:00"),
        ("x < -1 or x >= 2", "x < -1 or ≥ 2"),
    ],
)
def test_a_condition_is_said_as_a_person_would(text, said):
    table = table_of(pd.date_range("2020-01-01", periods=ROWS, freq="37h"))
    assert " and ".join(phrases_of(table.resolve(Rule.parse(text)).conditions, table)) == said


def test_the_tags_that_a_rule_wants_are_one_list():
    table = table_of(joined("|", *[[*"abcdefg"]] * 2))
    rule = table.resolve(Rule.parse("'a' not in c and x > 0 and 'b' in c and 'd' not in c"))
    assert phrases_of(rule.conditions, table) == ["c has “b”", "lacks “a” and “d”", "x > 0"]

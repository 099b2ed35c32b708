"""A table as people keep it gives the clean table's result, or a message that names the cause."""

import datetime
import io
import json

import numpy as np
import pandas as pd
import pytest

import syflow_widgets as sw
from syflow_widgets.table import read_table

ROWS, RANDOM = 400, np.random.default_rng(0)
AMOUNTS = pd.Series(RANDOM.uniform(-2_000, 400_000, ROWS).round(2)).mask(lambda x: x < 2e4, -123.5)
WHOLE = pd.Series(RANDOM.integers(200, 4_000, ROWS))
DAYS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(RANDOM.integers(0, 600, ROWS), "D"))
MOMENTS = DAYS + pd.to_timedelta(RANDOM.integers(0, 1_440, ROWS), "min")
SECONDS = pd.Series(RANDOM.integers(600, 200_000, ROWS))
SPANS, Y = pd.to_timedelta(SECONDS, "s"), RANDOM.normal(size=ROWS)
AGES = pd.Series(RANDOM.integers(17, 90, ROWS))
EUROPEAN, FIRST = str.maketrans(",.", ".,"), np.arange(ROWS) == 0
SHEET = [datetime.datetime(1899, 12, 31) + x for x in SPANS]


def amounts(form, table=None):
    return AMOUNTS.map(lambda x: form.format(x).translate(table or {}))


READINGS = {
    "thousands": (amounts("{:,.2f}"), AMOUNTS),
    "decimal commas": (amounts("{:.2f}", EUROPEAN), AMOUNTS),
    "both, in euros": (amounts("{:,.2f}\xa0€", EUROPEAN), AMOUNTS),
    "thin spaces": (amounts("{:,.2f}", str.maketrans(",.", "\u202f,")), AMOUNTS),
    "Swiss": (amounts("CHF {:,.2f}", str.maketrans(",", "'")), AMOUNTS),
    "dollars": (amounts("${:,.2f}"), AMOUNTS),
    "accounting": (amounts("{:,.2f}").str.replace(r"-(.*)", r"$ (\1)", regex=True), AMOUNTS),
    "a minus at the end": (amounts("{:.2f}").str.replace(r"-(.*)", r"\1-", regex=True), AMOUNTS),
    "percentages": (amounts("{} %"), AMOUNTS),
    "a unit": (amounts("{} kg"), AMOUNTS),
    "whole thousands": (WHOLE.map("{:,}".format), WHOLE),
    "dotted thousands": (WHOLE.map("{:,}".format).str.replace(",", "."), WHOLE),
    "an error cell": (amounts("{}").mask(FIRST, "#DIV/0!"), AMOUNTS.mask(FIRST)),
    "one among real numbers": (AMOUNTS.astype(object).mask(FIRST, "#N/A"), AMOUNTS.mask(FIRST)),
    "labels at both ends": (AGES.astype(str).replace({"89": "89+", "17": "under 18"}), AGES),
    "a labelled category": (AGES.astype(object).replace(89, "89 or more").astype("category"), AGES),
    **{
        form: (DAYS.dt.strftime(form), DAYS)
        for form in (
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%b %d, %Y",
            "%d %B %Y",
            "%d-%b-%y",
            "%m/%d/%y",
            "%Y/%m/%d",
            "%A, %B %d, %Y",
        )
    },
    **{
        form: (MOMENTS.dt.strftime(form), MOMENTS)
        for form in ("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%S", "%m/%d/%y %H:%M")
    },
    "months": (DAYS.dt.strftime("%b-%Y"), DAYS.dt.to_period("M").dt.start_time),
    "no leading zeros": (DAYS.map(lambda x: f"{x.day}/{x.month}/{x.year}"), DAYS),
    "a zero date": (DAYS.astype(str).mask(FIRST, "0000-00-00"), DAYS.mask(FIRST)),
    "dates and text": (
        DAYS.astype(object).mask(DAYS.dt.day > 12, DAYS.dt.strftime("%d/%m/%Y")),
        DAYS,
    ),
    "durations from a CSV": (SPANS.astype(str), SPANS),
    "elapsed time": (SECONDS.map(lambda x: f"{x // 3600}:{x // 60 % 60:02}:{x % 60:02}"), SPANS),
    "hours and seconds": (SECONDS.map(lambda x: f"{x // 3600}h {x % 3600}s"), SPANS),
    "a sheet's elapsed time": (
        pd.Series([x if x.year == 1900 else x.time() for x in SHEET]),
        SPANS,
    ),
    "a clock of 12 hours": (MOMENTS.dt.strftime("%I:%M %p"), MOMENTS.dt.time),
}


def session_of(frame, target="y", *rules, **options):
    return sw.discover(frame, target, rules=rules, n_rules=0, progress=False, **options)


@pytest.mark.parametrize("kind", READINGS)
def test_text_with_one_reading_is_read(kind):
    kept, clean = READINGS[kind]
    session = session_of(pd.DataFrame({"x": kept, "y": Y}))
    assert session.data.x.dropna().tolist() == clean.dropna().tolist()
    assert "Read the text in 'x' as" in session.notes[0]


@pytest.mark.parametrize("kind", ["both, in euros", "%d/%m/%Y", "elapsed time", "an error cell"])
def test_it_gives_the_clean_rule_and_target(kind, discover, tmp_path):
    kept, clean = READINGS[kind]
    y = Y + 6 * (clean > clean.median())
    frame = pd.DataFrame({"x": kept, "y": y})
    session, exact = discover(frame, "y"), discover(frame.assign(x=clean), "y").subgroups[0]
    assert session.subgroups == (exact,)
    for rule in (session.subgroups[0].rule, sw.Rule.parse(str(exact.rule))):
        assert rule.mask(frame).equals(exact.mask)
    session.save(tmp_path / "saved.json")
    assert sw.load(tmp_path / "saved.json", frame).subgroups == (exact,)
    for target in ("x", kept, kept.to_numpy()):
        means = [
            session_of(*x, "y > 3").to_frame()["mean"].A
            for x in ((frame, target), (frame.assign(x=clean), "x"))
        ]
        assert means[0] == pytest.approx(means[1])


def test_fresh_rows_are_read_as_the_sessions_were():
    frame = pd.DataFrame({"x": DAYS.dt.strftime("%d/%m/%Y"), "y": Y})
    session = session_of(frame, "y", "x >= '2023-06-01'")
    early = DAYS.dt.day <= 12  # Alone, these could be read either way.
    assert (DAYS[early] >= "2023-06-01").sum() == session.evaluate(
        frame[early].assign(y=Y[early] + 1)
    )["size"].A


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (DAYS[DAYS.dt.day <= 12].dt.strftime("%d/%m/%Y"), "the day or the month first"),
        ((WHOLE + 1_000).map("{:,}".format), "thousands or decimals"),
        (WHOLE.map("${}".format).mask(WHOLE % 2 == 0, WHOLE.map("€{}".format)), "several units"),
        (SECONDS.map(lambda x: f"{x // 3600}:{x % 60:02}"), "hours and minutes or minutes and"),
        (
            DAYS.dt.strftime("%d/%m/%Y").mask(
                WHOLE < 900, WHOLE.map(lambda x: ("ongoing", "left")[x % 2])
            ),
            "'ongoing'",
        ),
        (DAYS.dt.strftime("%Y.%m.%d - 2030.01.01 (Ended)"), "dates held as text"),
        ((DAYS - pd.DateOffset(years=60)).dt.strftime("%d/%m/%y"), "century"),
    ],
)
def test_text_with_two_readings_gets_the_cause_and_no_call_that_could_harm(values, cause):
    frame = pd.DataFrame({"x": np.resize(values, ROWS), "y": Y, "z": WHOLE})
    (note,) = session_of(frame).notes
    assert note.startswith("Set aside 'x'")
    assert cause in note
    assert "coerce" not in note
    with pytest.raises(ValueError, match=cause):
        session_of(frame, "x")


@pytest.mark.parametrize(
    "values",
    [
        ["36 months", "60 months"],
        [*"123"],
        ["01234", "02345"],
        ["AA", "Aa", "aa"],
        ["18-24", "25-34"],
        ["Total hip", "Knee"],
        ["All", "Some"],
    ],
)
def test_labels_stay_as_they_are(values):
    frame = pd.DataFrame({"x": np.resize(values, ROWS), "y": WHOLE})
    session = session_of(frame, groups=False)
    assert session.data.equals(frame)
    assert session.notes == ()


def test_spellings_are_one_level_and_exports_take_them_all():
    frame = pd.DataFrame(
        {"city": np.resize(["York", "Ely", "York", "YORK ", "Ely", " york"], ROWS), "y": Y}
    )
    (found,) = session_of(frame, "y", "city == 'york'").subgroups
    assert str(found.rule) == 'city == "York"'
    assert found.mask.equals(frame.city != "Ely")
    assert found.rule.mask(frame).equals(found.mask)
    assert len(session_of(frame, categorical="city").data.city.unique()) == 4


@pytest.mark.parametrize(("dotted", "levels"), [(2, 2), (80, 3)])
def test_a_rare_full_stop_is_a_slip(dotted, levels):
    frame = pd.DataFrame({"city": np.resize(["York", "Ely"], ROWS), "y": Y})
    frame.loc[: 2 * dotted - 2 : 2, "city"] = "York."
    session = session_of(frame, "y", "city == 'York'")
    assert session.data.city.nunique() == levels
    assert session.subgroups[0].rule.mask(frame).equals(session.subgroups[0].mask)


SALES = pd.DataFrame(
    {"region": np.repeat([*"NSEW"], ROWS // 4), "shop": np.resize([*"abc"], ROWS), "y": WHOLE}
)
SUBTOTALS = [
    x
    for name, rows in SALES.groupby("region", sort=False)
    for x in (rows, pd.DataFrame({"region": [f"{name} Total"], "y": [rows.y.sum()]}))
]
GRAND = pd.DataFrame({"region": ["Grand Total"], "y": [WHOLE.sum()]})
TOTALLED = {
    "last": pd.concat([SALES, GRAND.assign(region="TOTAL")]),
    "first": pd.concat([GRAND.assign(region="All"), SALES]),
    "no label": pd.concat([SALES, GRAND[["y"]]]),
    "subtotals": pd.concat([*SUBTOTALS, GRAND]),
    "margins": pd.concat(
        [SALES, SALES.groupby("shop", as_index=False).y.sum().assign(region="Total")]
    ),
    "as text": pd.concat([*SUBTOTALS]).assign(y=lambda x: x.y.map("${:,}".format)),
}


@pytest.mark.parametrize("kind", TOTALLED)
def test_totals_change_no_figure(kind):
    frame, rule = TOTALLED[kind].reset_index(drop=True), "shop != 'a' and shop.notna()"
    session, clean = (session_of(x, "y", rule, weights=np.ones(len(x))) for x in (frame, SALES))
    pd.testing.assert_frame_equal(session.to_frame(), clean.to_frame())
    (found,) = session.subgroups
    assert found.mask.equals(found.rule.mask(frame)) or kind == "no label"
    assert "of totals" in " ".join(session.notes)


def test_a_plan_that_seeks_no_totals_keeps_all_rows(tmp_path):
    frame = TOTALLED["last"].reset_index(drop=True).replace({"shop": {"c": "A"}})
    session = session_of(
        frame.replace("TOTAL", "X").assign(y=Y[0] + np.arange(len(frame))),
        "y",
        "shop == 'A'",
        categorical="shop",
    )
    session.save(path := tmp_path / "saved.json")
    path.write_text(
        json.dumps(
            json.loads(path.read_text()) | {"plan": {"steps": {"shop": None}}, "columns": {}}
        )
    )
    loaded = sw.load(path, frame)
    assert len(loaded.data) == len(frame)
    assert loaded.subgroups[0].size == (frame.shop == "A").sum()


def test_named_levels_of_the_index_are_columns():
    frame = SALES.assign(firm=np.arange(ROWS) // 5).set_index(["firm", "region"])
    session = session_of(frame, "y", "region == 'N'", groups="firm")
    assert session.to_frame().groups.A == 20
    assert session.subgroups[0].rule.filter(frame).equals(frame.query("region == 'N'"))
    assert session.data.equals(frame)


@pytest.mark.parametrize(
    "levels",
    [["Aland", "Borland", "Corland", "Dorland", "Eland"], ["nie", "selten", "oft"], [*"DEFGH"]],
)
def test_a_declared_order_is_a_scale_in_any_language(levels):
    frame = pd.DataFrame({"x": pd.Categorical(np.resize(levels, ROWS), levels, ordered=True)})
    assert read_table(frame, Y).features[0].kind == "ordinal"


OLD = RANDOM.random(ROWS) < 0.4
LIVES, FOLLOWED = RANDOM.exponential(np.where(OLD, 200, 600)), RANDOM.uniform(50, 900, ROWS)
DIED, TRIAL = LIVES <= FOLLOWED, pd.DataFrame({"old": OLD, "days": np.minimum(LIVES, FOLLOWED)})


def hazard(frame, target="days", **options):
    return session_of(frame, target, "old", **options).to_frame().hazard_ratio.A


@pytest.mark.parametrize(
    "words", [("Dead", "Alive"), ("YES", "no"), ("1:DECEASED", "0:LIVING"), ("event", "censored")]
)
def test_events_may_be_words(words):
    status = pd.Series(np.where(DIED, *words)).mask(FIRST, "unknown")
    clean = hazard(TRIAL.assign(died=pd.Series(1.0 * DIED).mask(FIRST)), event="died")
    assert hazard(TRIAL.assign(status=status), event="status") == clean


def test_events_may_be_records_or_a_comparison_that_hides_gaps():
    records = np.array([*zip(DIED, TRIAL.days, strict=True)], dtype=[("died", bool), ("t", float)])
    assert hazard(TRIAL[["old"]], records) == hazard(TRIAL, event=DIED)
    frame = TRIAL.assign(status=pd.Series(1 + DIED).mask(Y > 1))
    known = frame.dropna()
    assert hazard(frame, event=frame.status == 2) == pytest.approx(
        hazard(known, event=known.status == 2)
    )


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"is_censored": ~DIED}, "likely true where it did not"),
        ({"alive": np.where(DIED, "no", "yes")}, "likely true where it did not"),
        ({"CNSR": np.where(DIED, 0, WHOLE % 3 + 1)}, r"isin\(\[…\]\)"),
        ({"died": DIED, "days": TRIAL.days.where(DIED)}, "censored rows have no"),
    ],
)
def test_events_that_may_be_the_wrong_way_round_are_refused(columns, cause):
    with pytest.raises(ValueError, match=cause):
        hazard(TRIAL.assign(**columns), event=next(iter(columns)))


def test_the_advice_on_a_column_of_censoring_works():
    frame = TRIAL.assign(censored=1 * ~DIED)
    assert hazard(frame, event=frame["censored"].isin([0])) == hazard(TRIAL, event=DIED)


def test_a_feature_that_gives_the_event_away_is_named():
    frame = TRIAL.assign(died=DIED, reason=SALES.shop.where(DIED))
    assert (
        "'reason' nearly determines the event" in session_of(frame, "days", event="died").notes[0]
    )


@pytest.mark.parametrize("code", [-9, -1, 9, 99, 999])
def test_a_code_for_no_answer_in_the_target_is_refused(code):
    with pytest.raises(ValueError, match=f"has {code}, far from"):
        session_of(SALES.assign(y=(WHOLE % 5 + 1).mask(Y > 1.5, code)))


@pytest.mark.parametrize(
    "values", [[-1, 0, 1], range(-9, 10), range(10), [99, 199, 299, 999], range(100)]
)
def test_real_values_are_no_codes(values):
    assert len(session_of(SALES.assign(y=np.resize(values, ROWS))).data) == ROWS


def test_dont_know_is_not_the_top_of_a_scale():
    labels, file = {1: "none", 2: "low", 3: "high", 4: "don't know"}, io.BytesIO()
    SALES.assign(y=WHOLE % 4 + 1).to_stata(file, value_labels={"y": labels})
    with pytest.raises(ValueError, match="t know"):
        session_of(pd.read_stata(io.BytesIO(file.getvalue())))

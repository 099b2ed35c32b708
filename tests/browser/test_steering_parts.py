"""Weekdays are clicked, hours are dragged around midnight, and words are searched for."""

import re

from playwright.sync_api import expect

from scripts.jupyterlab import drag, wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, card, click, slider

TABLE = """
random = np.random.default_rng(0)
t = data[["age", "dose", "y"]].assign(children=random.integers(0, 6, len(data)))
t["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9_000, size=len(t)), "h")
words = ["slow", "slowly", "late", "kind", "staff", "cold", "food", "great", "noisy", "room"]
t["review"] = [" ".join(random.choice(words, 4)) for _ in t.index]
"""


def with_rules(notebook, *rules):
    notebook.execute(TABLE)
    return at_rest(notebook, f"t, 'y', rules={list(rules)}, n_rules=0")


def test_a_weekday_is_clicked_and_an_hour_is_dragged_past_midnight(notebook):
    explorer = with_rules(notebook, "when.dt.day_name() == 'Sunday' and 2 <= when.dt.hour < 5")
    click(explorer, "when (weekday): Sat")
    handle = slider(explorer, "when (hour) lower bound")
    drag(handle, 20 / 24 * explorer.locator(".sy-plot").first.bounding_box()["width"])
    size = notebook.evaluate(
        "int(((t.when.dt.day_of_week > 4) & ~t.when.dt.hour.between(5, 21)).sum())"
    )
    expect(card(explorer, "A")).to_contain_text(f"{size} rows")
    notebook.page.mouse.up()
    wait_until_at_rest(explorer)
    said = "when is on Saturday or Sunday and from 22:00 to 05:00"
    expect(card(explorer, "A")).to_contain_text(said)
    expect(card(explorer, "A")).to_contain_text(f"{size} rows")


def test_a_word_is_searched_for_and_a_range_is_turned_inside_out(notebook):
    explorer = with_rules(notebook, "0.2 <= age < 0.7")
    click(explorer, "Invert the range of age")
    button(explorer, "words of review").click()
    explorer.get_by_role("searchbox", name="Search the words of review").fill("SLOW")
    expect(explorer.get_by_role("list", name="The words of review")).to_have_text(
        re.compile(r"^slow \d+slowly \d+Drop")
    )
    click(explorer, "Add slow")
    click(explorer, 'review ("slow"): lacks it')
    expect(card(explorer, "A")).to_contain_text("age < 0.2 or ≥ 0.7 and review lacks “slow”")
    assert notebook.evaluate(RULES)["A"].startswith("(age < 0.2 or age >= 0.7) and not review.str")


def test_another_rules_condition_is_in_sight_and_its_frame_stays_on_the_axis(notebook):
    long = "age > 0.1 and dose > 0.1 and when.dt.hour > 1 and when.dt.day > 1 and 'slow' in review"
    explorer = with_rules(notebook, f"{long} and 'late' in review", "children != 1")
    rows = explorer.locator(".sy-row-scroll")
    assert rows.evaluate("(list) => (list.scrollTop = 999, list.scrollTop)") > 0
    card(explorer, "B").locator(".sy-card-rule").click()
    expect(explorer.locator(".sy-row").first).to_contain_text("is not 1")
    assert rows.evaluate("(list) => list.scrollTop") == 0
    edge = explorer.locator(".sy-membership-edge").first.get_attribute("d")
    across = [float(x) for x in re.findall(r"[ML](-?[\d.]+),", edge)]
    assert across == sorted(across)
    assert across[0] >= 0
    assert across[-1] <= round(explorer.locator(".sy-plot").first.bounding_box()["width"])

"""What helps to judge a rule: its finding, its conditions, its stability and its alternatives."""

from playwright.sync_api import expect

from tests.browser.actions import RULES, at_rest, button, card, click, written


def test_the_card_says_what_differs_and_an_idle_condition_is_marked(notebook):
    explorer = written(notebook, "age > 0.6 and dose < 0.5 and u < 0.5")
    expect(card(explorer, "A")).to_contain_text("higher: mean 2.")
    marked = explorer.locator(".sy-row", has=explorer.page.locator("[data-verdict=chance]"))
    expect(marked.locator(".sy-row-line > strong")).to_have_text(["u"])
    expect(explorer.locator(".sy-row [data-verdict=supported]")).to_have_count(2)


def test_a_verdict_that_hangs_on_a_suspicion_asks_and_one_click_settles_it(notebook):
    walks = "(noise - 0.5).cumsum()"
    explorer = at_rest(notebook, f"{walks}, 'y', n_rules=1")
    expect(card(explorer, "A")).to_contain_text("Beyond chance if the rows are independent")
    click(explorer, "The rows are a series")
    expect(explorer).to_contain_text("No rule is beyond chance")
    click(explorer, "Undo")
    click(explorer, "The rows are independent")
    expect(card(explorer, "A").locator("[data-verdict=supported]")).to_be_visible()


def test_one_button_finds_the_rule_again_and_draws_where_its_bounds_fell(notebook):
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    expect(explorer.locator(".sy-band")).to_have_count(0)
    button(explorer, "Would I find it again?").click()
    expect(explorer.locator(".sy-stability")).to_contain_text("30 of 30 halves")
    expect(explorer.locator(".sy-band")).to_have_count(2)


def test_stop_ends_the_resampling(notebook):
    explorer = written(notebook, "age > 0.6")
    notebook.execute("explorer.session.configure(schedule=ENDLESS)")
    button(explorer, "Would I find it again?").click()
    expect(explorer.locator(".sy-resampling")).to_be_visible()
    button(explorer, "Stop").click()
    expect(explorer.locator(".sy-resampling")).to_have_count(0)
    assert not notebook.evaluate("explorer.session._runner.resampler.is_running")


def test_a_click_swaps_an_alternative_in(notebook):
    table = "data.assign(years=(100 * data.age).round())"
    explorer = at_rest(notebook, f"{table}, 'y', rules=['age >= 0.6'], n_rules=0")
    click(explorer, "Evidence for A")
    expect(explorer.locator(".sy-trust")).to_contain_text("Other ways to say it")
    explorer.locator(".sy-alternatives button").first.click()
    expect(card(explorer, "A")).to_contain_text("years ≥ 6")
    assert notebook.evaluate(RULES)["A"].startswith("years >= 6")

"""Asking from the page, and the page that is shared."""

import json

from playwright.sync_api import expect

from scripts.jupyterlab import drag, wait_until_at_rest
from tests.browser.actions import (
    AXE,
    RULES,
    SCAN,
    at_rest,
    button,
    card,
    click,
    explore,
    set_speed,
    slider,
    written,
)


def test_a_table_alone_asks_for_its_question_and_undo_takes_a_later_one_back(notebook):
    explorer = explore(notebook, "data, n_rules=1")
    button(explorer, "y").click()
    notebook.page.add_script_tag(path=AXE)
    assert explorer.evaluate(SCAN) == []
    explorer.get_by_label("Adjust for", exact=True).select_option("u")
    click(explorer, "Find rules")
    expect(card(explorer, "A")).to_contain_text("dose")
    click(explorer, "Change the question")
    explorer.get_by_label("Target", exact=True).select_option("age")
    click(explorer, "Find rules")
    expect(explorer.locator(".sy-heading strong")).to_have_text("age")
    click(explorer, "Export")
    click(explorer, "The question")
    code = explorer.get_by_label("Code").input_value()
    assert "    data,\n    'age',\n" in code
    assert "given='u'" in code
    steered = notebook.evaluate(RULES)
    click(explorer, "Undo")
    expect(explorer.locator(".sy-heading strong")).to_have_text("y")
    expect(explorer.locator(".sy-card")).to_have_count(1)

    notebook.rerun()
    click(explorer, "Bring back the earlier rules")
    expect(explorer.locator(".sy-heading strong")).to_have_text("y")
    click(explorer, "Redo")
    expect(explorer.locator(".sy-heading strong")).to_have_text("age")
    assert notebook.evaluate(RULES) == steered


def test_brushing_the_chart_finds_the_rows_that_end_up_there(notebook):
    explorer, mouse = at_rest(notebook, "data, 'y', n_rules=0"), notebook.page.mouse
    chart = explorer.locator(".sy-density svg")
    drag(chart, chart.bounding_box()["width"] / 2)
    mouse.up()
    explorer.get_by_role("button", name="which rows end up here").click()
    expect(explorer.locator(".sy-heading strong")).to_contain_text("y >= 1.")
    wait_until_at_rest(explorer)
    assert notebook.evaluate("sorted(explorer.session.subgroups[0].rule.features)") == [
        "age",
        "dose",
    ]


def test_cards_show_what_they_share_and_many_pairs_are_folded(notebook):
    explorer = written(
        notebook, *(f"{x} < 0.{j}5" for x in ("age", "dose", "u", "v", "w") for j in range(3, 7))
    )
    strip = card(explorer, "A").locator(".sy-shares")
    assert "(100%) with C" in strip.get_attribute("title")
    expect(strip).to_have_text("100% also in C, 100% in D, some in 16 more")
    click(explorer, "Overlaps")
    expect(explorer.locator(".sy-pair")).to_have_count(5)
    click(explorer, "185 more pairs")
    expect(explorer.locator(".sy-pair")).to_have_count(190)
    explorer.get_by_label("Compare with").select_option("the other rules")
    expect(explorer.locator(".sy-density")).to_contain_text("13 more not drawn")


def test_the_quick_start_fits_a_laptops_screen(lab, pytestconfig):
    cells = json.loads((pytestconfig.rootpath / "notebooks/quick_start.ipynb").read_text("utf-8"))[
        "cells"
    ]
    with lab.notebook(1280, 800, cells=cells) as notebook:
        set_speed(notebook)
        notebook.rerun(next(j for j, each in enumerate(cells) if each["cell_type"] == "code"))
        explorer = notebook.page.locator(".syflow-explorer")
        wait_until_at_rest(explorer)
        expect(explorer.locator(".sy-card")).to_have_count(3)
        notebook.page.evaluate("jupyterapp.shell.expandLeft()")
        for part in explorer.locator(".sy-card, .sy-bound[data-open=false], .sy-density svg").all():
            expect(part).to_be_in_viewport(ratio=1)


def test_a_shared_page_works_with_no_kernel_and_no_network(notebook, tmp_path):
    name = "</script><img src=x onerror=alert(1)>"
    explorer = at_rest(notebook, f"data.rename(columns={{'dose': {name!r}}}), 'y', n_rules=2")
    click(explorer, "Export")
    with notebook.page.expect_download() as started:
        button(explorer, "Download the page").click()
    started.value.save_as(tmp_path / "page.html")
    with notebook.page.context.browser.new_context(offline=True) as context:
        page, events = context.new_page(), []
        for event in "pageerror", "dialog", "console":
            page.on(event, lambda news: events.append(news))
        page.goto((tmp_path / "page.html").as_uri())
        shared = page.locator(".syflow-explorer")
        expect(card(shared, "A")).to_contain_text(name)
        before = card(shared, "A").locator(".sy-card-finding").inner_text()
        drag(slider(shared, "age lower bound"), -60)
        page.mouse.up()
        expect(card(shared, "A")).to_contain_text("with the moved bound")
        click(shared, "Put the bound back")
        expect(card(shared, "A").locator(".sy-card-finding")).to_have_text(before)
        button(shared, "Replay the annealing").click()
        expect(shared).to_have_attribute("data-scene", "annealing")
        card(shared, "B").click()
        click(shared, "Frontier of B")
        expect(shared.locator(".sy-frontier-dot").nth(5)).to_be_visible()
        shared.get_by_label("Compare with").select_option("rule A")
        click(shared, "Evidence for B")
        expect(shared.locator(".sy-trust table")).to_contain_text("In B")
        for control in "Find more", "Drop age", "Write a rule", "Rows of B", "Change the question":
            expect(button(shared, control)).to_have_count(0)
        assert events == []


def test_an_altair_chart_draws_with_no_network(notebook):
    written(notebook, "age > 0.6")
    chart = notebook.run("explorer.session.chart()").locator(".vega-embed canvas, .vega-embed svg")
    expect(chart.first).to_be_visible()

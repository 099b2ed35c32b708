"""Changing rules by hand: by pointer, by keyboard and as text."""

import re

from playwright.sync_api import expect

from scripts.jupyterlab import drag, wait_until_at_rest
from tests.browser.actions import RULES, at_rest, button, card, click, set_speed, slider, written

# Counts the shapes that the density takes while a replay stays at its next step.
SHAPES_IN_ONE_STEP = """async (root) => {
    const step = () => Number(root.querySelector("[aria-label='Annealing step']").value);
    const [next, shapes] = [step() + 1, new Set()];
    while (step() <= next) {
        if (step() === next) shapes.add(root.querySelector(".sy-subject").getAttribute("d"));
        await new Promise(requestAnimationFrame);
    }
    return shapes.size;
}"""


def test_a_drag_is_previewed_in_the_page_and_is_one_step_to_undo(notebook):
    explorer = written(notebook, "age > 0.6 and dose < 0.5")
    handle, density = slider(explorer, "age lower bound"), explorer.locator(".sy-subject")
    before = density.get_attribute("d")

    drag(handle, -100)
    bound = float(handle.get_attribute("aria-valuenow"))
    size = notebook.evaluate(f"len(data.query('age >= {bound} and dose < 0.5'))")
    assert bound < 0.5
    expect(card(explorer, "A").locator(".sy-tinted")).to_contain_text(f"{size} rows")
    previewed = density.get_attribute("d")
    assert previewed != before
    assert notebook.evaluate(RULES) == {"A": "age > 0.6 and dose < 0.5"}

    notebook.page.mouse.up()
    expect(card(explorer, "A")).to_contain_text(f"age ≥ {bound}")
    assert notebook.evaluate(RULES) == {"A": f"age >= {bound} and dose < 0.5"}
    click(explorer, "Undo")
    expect(density).to_have_attribute("d", before)
    expect(button(explorer, "Undo")).to_be_disabled()


def test_escape_takes_a_drag_back_and_the_end_of_the_axis_opens_a_side(notebook):
    explorer = written(notebook, "0.6 < age < 0.8")
    drag(slider(explorer, "age lower bound"), -100)
    notebook.page.keyboard.press("Escape")
    notebook.page.mouse.up()
    drag(slider(explorer, "age upper bound"), 200)
    notebook.page.mouse.up()
    wait_until_at_rest(explorer)
    assert notebook.evaluate(RULES) == {"A": "age > 0.6"}


def test_keys_step_a_bound_and_text_sets_it(notebook):
    explorer = written(notebook, "age >= 0.6")
    handle = slider(explorer, "age lower bound")
    for key in ("ArrowRight", "ArrowRight", "PageDown"):
        handle.press(key)
    expect(card(explorer, "A")).to_contain_text("age ≥ 0.52")

    field = explorer.get_by_role("textbox", name="Type the upper bound of age")
    field.fill("0.875")
    field.press("Enter")
    expect(card(explorer, "A")).to_contain_text("age < 0.875")
    assert notebook.evaluate(RULES) == {"A": "0.52 <= age < 0.875"}
    field.fill("old")
    field.press("Enter")
    expect(explorer.get_by_role("alert")).to_contain_text("'old' is not one")
    expect(field).to_have_value("0.875")


def test_a_locked_bound_stands_while_the_other_anneals(notebook):
    explorer = written(notebook, "0.7 <= age < 0.8 and dose < 0.5")
    click(explorer, "Lock the lower bound of age")
    expect(slider(explorer, "age lower bound")).to_have_attribute("aria-readonly", "true")
    click(explorer, "Rerun age")
    age = "explorer.session.subgroups[0].rule.conditions[0]"
    lower, upper = notebook.evaluate(f"[{age}.lower, {age}.upper or 1]")
    assert lower == 0.7
    assert upper > 0.9


def test_a_feature_is_added_toggled_and_removed(notebook):
    explorer = written(notebook, "age > 0.6")
    click(explorer, "2 more unused features")
    click(explorer, "Add city")
    for level in ("Ely", "Ayr", "missing", "Ely"):
        click(explorer, f"city: {level}")
    expect(button(explorer, "city: Ayr")).to_have_attribute("aria-pressed", "true")
    assert notebook.evaluate(RULES) == {"A": 'age > 0.6 and (city == "Ayr" or city.isna())'}
    click(explorer, "Remove the condition on age")
    assert notebook.evaluate(RULES) == {"A": '(city == "Ayr" or city.isna())'}


def test_a_rule_is_written_with_completion_and_its_mistakes_show_in_place(notebook):
    explorer, keyboard = written(notebook), notebook.page.keyboard
    click(explorer, "Write a rule")
    editor = explorer.get_by_role("textbox", name="Rule")
    expect(editor).to_be_focused()
    keyboard.type("ci")
    expect(explorer.get_by_role("listbox").get_by_role("option")).to_have_text(["city"])
    keyboard.press("Tab")
    keyboard.type("== e")
    expect(explorer.get_by_role("listbox").get_by_role("option")).to_have_text(['"Ely"', '"Rye"'])
    explorer.get_by_role("option", name="Ely").click()
    keyboard.type("and age > @")
    expect(explorer.locator("mark")).to_have_text("@")
    keyboard.press("Enter")
    expect(editor).to_have_attribute("aria-invalid", "true")

    keyboard.press("Backspace")
    keyboard.type("0.5\n")
    expect(editor).to_have_count(0)
    assert notebook.evaluate(RULES) == {"A": 'city == "Ely" and age > 0.5'}


def test_feedback_refines_pins_and_removes(notebook):
    explorer = written(notebook, "age > 0.6")
    click(explorer, "Refine rule A")
    explorer.get_by_role("checkbox", name="dose").check()
    click(explorer, "Find an exception")
    expect(card(explorer, "B")).to_contain_text(re.compile("Exception to A: dose [<≥]"))

    click(explorer, "Like rule B")
    assert notebook.evaluate("explorer.session.subgroups[1].liked")
    expect(explorer.get_by_role("slider", name="dose")).to_have_attribute("aria-readonly", "true")
    click(explorer, "Unlike rule B")
    click(explorer, "Dislike rule B")
    assert notebook.evaluate(RULES) == {"A": "age > 0.6"}


def test_options_are_steps_and_the_history_goes_back_to_any(notebook):
    explorer, options = written(notebook, "age > 0.6"), "explorer.session._settled().options"
    click(explorer, "Options")
    explorer.get_by_label("Look for targets that are").select_option("low")
    for _ in range(5):
        explorer.get_by_label("Size of subgroups").press("ArrowRight")
    explorer.get_by_label("Smallest subgroup").fill("50")
    click(explorer, "History")
    steps = explorer.locator(".sy-step")
    expect(steps).to_have_count(4)
    chosen = f"[{options}.direction, {options}.gamma, {options}.min_size]"
    assert notebook.evaluate(chosen) == ["low", 0.75, 50]

    score = notebook.evaluate(
        "explorer.session._runner.snapshot().timeline.states[0].subgroups[0].score"
    )
    expect(steps.last).to_contain_text(f"score {score:.2f}")
    steps.nth(2).click()
    expect(steps.nth(2)).to_have_attribute("aria-current", "true")
    assert notebook.evaluate(chosen) == ["low", 0.5, None]


def test_the_mean_can_be_chosen_for_later_rules(notebook):
    explorer = at_rest(notebook, "data, 'y', n_rules=0")
    click(explorer, "Options")
    explorer.get_by_label("Subgroups differ in").select_option("mean")
    click(explorer, "Find more")
    expect(card(explorer, "A")).to_contain_text(re.compile(r"mean [\d.]+ against"))
    assert notebook.evaluate("explorer.session._settled().entries[0].goal.objective") == "mean"


def test_the_last_step_of_a_replay_is_the_finished_rule(notebook):
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    bound = slider(explorer, "age lower bound")
    finished = bound.get_attribute("aria-valuenow")
    slider(explorer, "Annealing step").press("Home")
    expect(explorer).to_contain_text("softness")
    slider(explorer, "Annealing step").press("End")
    expect(explorer).to_contain_text("fine-tuning")
    expect(bound).to_have_attribute("aria-valuenow", finished)


def test_an_annealing_can_be_scrubbed_and_replayed(notebook):
    explorer = at_rest(notebook, "data, 'y', n_rules=1")
    slider(explorer, "Annealing step").press("Home")
    temperature = notebook.evaluate("explorer.session.subgroups[0].history.temperature[0]")
    expect(explorer).to_contain_text(f"softness {temperature:.3f}")
    expect(explorer).to_contain_text("score")
    click(explorer, "Replay the annealing")
    expect(explorer).to_have_attribute("data-scene", "rule")


def test_a_first_replay_can_be_paused_stepped_and_slowed(notebook):
    set_speed(notebook, 1 / 8)
    explorer = at_rest(notebook, "data, 'y', n_rules=0")
    notebook.execute("explorer.session.configure(schedule=sw.Schedule(steps=60))")
    step, speed = slider(explorer, "Annealing step"), explorer.get_by_label("Replay speed")
    button(explorer, "Find more").click()
    expect(explorer).to_have_attribute("data-scene", "annealing")
    assert explorer.evaluate(SHAPES_IN_ONE_STEP) > 2
    click(explorer, "Pause the annealing")
    held, outline = int(step.input_value()), explorer.locator(".sy-density .sy-subject").first
    drawn = outline.get_attribute("d")
    notebook.page.wait_for_timeout(700)
    expect(explorer).to_have_attribute("data-scene", "annealing")
    click(explorer, "Next step")
    expect(step).to_have_value(str(held + 1))
    click(explorer, "Previous step")
    expect(outline).to_have_attribute("d", drawn)
    step.press("End")
    click(explorer, "Previous step")
    reason = notebook.evaluate("explorer.session.subgroups[0].history.reason.iloc[-1]")
    expect(explorer.locator(".sy-reason")).to_have_text(reason)
    speed.click()
    expect(speed).to_have_text("1×")


def test_options_name_a_class_a_share_and_the_longest_list(notebook):
    explorer = at_rest(notebook, "data, 'city', n_rules=0")
    click(explorer, "Options")
    explorer.get_by_label("Look for targets that are").select_option("high")
    explorer.get_by_label("The class in question").select_option("the share of Ely")
    explorer.get_by_label("Smallest subgroup").fill("5%")
    explorer.get_by_label("Longest list").fill("2")
    expect(explorer.get_by_role("dialog")).to_contain_text("of the rows")
    click(explorer, "History")
    options = "explorer.session._settled().options"
    chosen = f"[{options}.positive, {options}.min_size, {options}.max_levels]"
    assert notebook.evaluate(chosen) == ["Ely", 0.05, 2]

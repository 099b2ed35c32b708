"""The Python examples in the README and the docs run as they are printed."""

import re
from pathlib import Path

import pytest

import syflow_widgets as sw

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples_of(page):
    """Each is padded to its place on the page, so that a traceback points there."""
    text = page.read_text("utf-8")
    return ["\n" * text.count("\n", 0, each.start(1)) + each[1] for each in EXAMPLE.finditer(text)]


@pytest.mark.parametrize("page", [*filter(examples_of, PAGES)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    explorers, explore = [], sw.explore

    def remembered(*arguments, **options):
        explorers.append(explore(*arguments, **options))
        return explorers[-1]

    monkeypatch.setattr(sw, "explore", remembered)
    monkeypatch.chdir(tmp_path)
    names = {"sw": sw}
    for example in examples_of(page):
        exec(compile(example, page, "exec"), names)

    # An explorer searches in the background, so a failure shows only to one who waits.
    for explorer in explorers:
        with explorer.session as session:
            session.wait()
            assert session.subgroups


def test_the_readme_has_an_example():
    assert any("sw.explore(" in example for example in examples_of(ROOT / "README.md"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_and_pictures_exist(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked), (file, anchor)

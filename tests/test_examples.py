"""The Python examples in the README and the docs run, and print what the page says."""

import re

import pytest

from scripts.examples import PAGES, ROOT, examples_of, with_current_output


@pytest.mark.parametrize("page", [*filter(examples_of, PAGES)], ids=lambda page: page.name)
def test_a_pages_examples_print_what_it_shows(page):
    """After a change that alters a result, run `python -m scripts.examples` and read the page."""
    assert with_current_output(page) == page.read_text("utf-8")


def test_the_readme_has_an_example():
    assert any("sw.explore(" in each["code"] for each in examples_of(ROOT / "README.md"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_and_pictures_exist(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked), (file, anchor)

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.notebook_claims import CLAIMS

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
PICTURES = {"application/vnd.jupyter.widget-view+json", "application/vnd.vegalite.v5+json"}

every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def prose_of(cell):
    return cell.source if cell.cell_type == "markdown" else ""


@every_notebook
def test_it_is_committed_without_outputs(path):
    assert outputs_of(nbformat.read(path, as_version=4)) == []


@every_notebook
def test_it_runs_draws_offline_and_says_what_its_output_shows(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    for words, expression in CLAIMS[path.stem].items():
        (place,) = (i for i, cell in enumerate(notebook.cells) if words in prose_of(cell))
        check = f"assert {expression}, {words!r}"
        notebook.cells.insert(place, nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = outputs_of(notebook)
    # A chart that Altair cannot draw shows its error, but does not fail its cell.
    assert [output.evalue for output in outputs if output.output_type == "error"] == []
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.data for output in outputs if "data" in output]
    assert any(PICTURES & set(data) for data in shown)
    # Altair's default renderer would fetch its scripts from the network.
    assert not any("<script" in data.get("text/html", "") for data in shown)


def test_the_quick_start_links_to_every_other_notebook():
    links = re.findall(r"\((\w+\.ipynb)\)", (FOLDER / "quick_start.ipynb").read_text("utf-8"))
    assert {"quick_start.ipynb", *links} == {path.name for path in NOTEBOOKS}
